//! Follows rays. This is ordinary Rust, which runs as it is on the host and in a kernel.

use glam::Vec3;
use syclone::prelude::*;
use syclone::random::Philox;

/// The deepest tree that [`Scene::hit`] can walk.
pub const MAX_DEPTH: usize = 24;
const MAX_BOUNCES: usize = 12;
/// A ray ignores what is nearer than this, which is the surface that it leaves.
const NEAREST: f32 = 1e-3;

#[derive(Clone, Copy, DeviceType)]
#[repr(u8)]
pub enum Material {
    Matte(Vec3),
    Metal { colour: Vec3, roughness: f32 },
    Glass { index: f32 },
    Lamp(Vec3),
}

#[derive(Clone, Copy, DeviceType)]
pub struct Sphere {
    pub centre: Vec3,
    pub radius: f32,
    pub material: Material,
}

/// A box around `count` spheres from `first` on. With a count of zero, its two halves are the nodes there.
#[derive(Clone, Copy, Default, DeviceType)]
pub struct Node {
    pub low: Vec3,
    pub high: Vec3,
    pub first: u32,
    pub count: u32,
}

#[derive(DeviceType)]
pub struct Scene<'a> {
    pub nodes: &'a [Node],
    pub spheres: &'a [Sphere],
}

/// Where the eye is, and the picture's corner and sides as seen from there.
#[derive(Clone, Copy, DeviceType)]
pub struct Camera {
    pub eye: Vec3,
    pub top_left: Vec3,
    pub pixel_right: Vec3,
    pub pixel_down: Vec3,
}

#[derive(DeviceType)]
struct Ray {
    origin: Vec3,
    /// Of length one.
    direction: Vec3,
}

#[device]
impl Node {
    fn is_crossed(&self, ray: &Ray, limit: f32) -> bool {
        let [a, b] = [self.low, self.high].map(|corner| (corner - ray.origin) / ray.direction);
        a.min(b).max_element().max(0.0) <= a.max(b).min_element().min(limit)
    }
}

#[device]
impl Sphere {
    fn distance(&self, ray: &Ray) -> Option<f32> {
        let to_centre = self.centre - ray.origin;
        let middle = to_centre.dot(ray.direction);
        let half_chord =
            self.radius * self.radius - (to_centre - middle * ray.direction).length_squared();
        let half_chord = (half_chord >= 0.0).then(|| half_chord.sqrt())?;
        [middle - half_chord, middle + half_chord].into_iter().find(|&it| it > NEAREST)
    }
}

#[device]
fn random_direction(rng: &mut Philox) -> Vec3 {
    loop {
        let point =
            2.0 * Vec3::new(rng.uniform_f32(), rng.uniform_f32(), rng.uniform_f32()) - Vec3::ONE;
        if (1e-6..=1.0).contains(&point.length_squared()) {
            return point.normalize();
        }
    }
}

#[device]
impl Material {
    /// The share of light that goes on, and where to. An error is the light that ends the path.
    fn scatter(
        &self,
        incoming: Vec3,
        outward: Vec3,
        rng: &mut Philox,
    ) -> Result<(Vec3, Vec3), Vec3> {
        let is_entering = incoming.dot(outward) < 0.0;
        let normal = if is_entering { outward } else { -outward };
        match *self {
            Self::Lamp(light) => Err(light),
            Self::Matte(colour) => {
                Ok((colour, (normal + random_direction(rng)).normalize_or(normal)))
            }
            Self::Metal { colour, roughness } => {
                let onward = incoming.reflect(normal) + roughness * random_direction(rng);
                if onward.dot(normal) > 0.0 {
                    Ok((colour, onward.normalize()))
                } else {
                    Err(Vec3::ZERO)
                }
            }
            Self::Glass { index } => {
                // Schlick's estimate of the share that is reflected.
                let (head_on, slant) = ((1.0 - index) / (1.0 + index), 1.0 + incoming.dot(normal));
                let reflected = head_on * head_on + (1.0 - head_on * head_on) * slant.powi(5);
                let bent =
                    incoming.refract(normal, if is_entering { index.recip() } else { index });
                let passes = rng.uniform_f32() >= reflected && bent != Vec3::ZERO;
                Ok((Vec3::ONE, if passes { bent.normalize() } else { incoming.reflect(normal) }))
            }
        }
    }
}

#[device]
impl Scene<'_> {
    /// The nearest sphere on a ray, and how far away that is.
    fn hit(&self, ray: &Ray) -> Option<(&Sphere, f32)> {
        let (mut pending, mut waiting) = ([0u32; MAX_DEPTH], 1);
        let mut nearest = None;
        while waiting > 0 {
            waiting -= 1;
            let node = &self.nodes[pending[waiting] as usize];
            if !node.is_crossed(ray, nearest.map_or(f32::INFINITY, |(_, distance)| distance)) {
                continue;
            }
            if node.count == 0 {
                (pending[waiting], pending[waiting + 1]) = (node.first, node.first + 1);
                waiting += 2;
                continue;
            }
            for sphere in &self.spheres[node.first as usize..][..node.count as usize] {
                if let Some(distance) = sphere.distance(ray)
                    && nearest.is_none_or(|(_, best)| distance < best)
                {
                    nearest = Some((sphere, distance));
                }
            }
        }
        nearest
    }

    /// The light that one path brings to a pixel. Each pixel and pass has its own random stream.
    pub fn sample(&self, camera: &Camera, [row, column]: [usize; 2], pass: u64) -> Vec3 {
        let mut rng = Philox::new(pass, (row as u64) << 32 | column as u64);
        let across = (column as f32 + rng.uniform_f32()) * camera.pixel_right;
        let down = (row as f32 + rng.uniform_f32()) * camera.pixel_down;
        let mut ray =
            Ray { origin: camera.eye, direction: (camera.top_left + across + down).normalize() };
        let mut share = Vec3::ONE;
        for _ in 0..MAX_BOUNCES {
            let Some((sphere, distance)) = self.hit(&ray) else {
                return share
                    * Vec3::ONE.lerp(Vec3::new(0.3, 0.5, 0.9), 0.5 + 0.5 * ray.direction.y);
            };
            let origin = ray.origin + distance * ray.direction;
            match sphere.material.scatter(
                ray.direction,
                (origin - sphere.centre).normalize(),
                &mut rng,
            ) {
                Ok((colour, direction)) => {
                    (share, ray) = (share * colour, Ray { origin, direction })
                }
                Err(light) => return share * light,
            }
        }
        Vec3::ZERO
    }
}
