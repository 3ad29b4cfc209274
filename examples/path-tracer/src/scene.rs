//! Makes the spheres, their tree and the camera, on the host.

use glam::Vec3;
use syclone::random::Philox;

use crate::trace::{Camera, MAX_DEPTH, Material, Node, Sphere};

/// The most spheres in a leaf.
const LEAF: usize = 2;

/// Three large spheres among many small ones, on the ground.
pub fn spheres() -> Vec<Sphere> {
    let sphere =
        |x, z, radius, material| Sphere { centre: Vec3::new(x, radius, z), radius, material };
    let mut all = vec![
        Sphere {
            centre: -500.0 * Vec3::Y,
            radius: 500.0,
            material: Material::Matte(Vec3::splat(0.45)),
        },
        sphere(0.0, 0.0, 1.0, Material::Glass { index: 1.5 }),
        sphere(-2.4, -0.5, 1.0, Material::Matte(Vec3::new(0.7, 0.2, 0.15))),
        sphere(2.4, -0.5, 1.0, Material::Metal { colour: Vec3::splat(0.85), roughness: 0.02 }),
    ];
    let mut rng = Philox::new(1, 0);
    for cell in 0..15 * 15 {
        let [x, z] = [cell % 15, cell / 15].map(|step| (step - 7) as f32 + 0.6 * rng.uniform_f32());
        let colour = Vec3::new(rng.uniform_f32(), rng.uniform_f32(), rng.uniform_f32());
        let material = match rng.uniform_f32() {
            ..0.6 => Material::Matte(colour * colour),
            0.6..0.8 => Material::Metal { colour: colour.midpoint(Vec3::ONE), roughness: 0.2 },
            0.8..0.92 => Material::Glass { index: 1.5 },
            _ => Material::Lamp(4.0 * colour),
        };
        let small = sphere(x, z, 0.18, material);
        if all[1..4].iter().all(|large| large.centre.distance(small.centre) > 1.2) {
            all.push(small);
        }
    }
    all
}

/// The tree over `spheres`, which it puts in the order of its leaves.
pub fn tree(spheres: &mut [Sphere]) -> Vec<Node> {
    assert!(spheres.len() < 1 << (MAX_DEPTH - 1), "the tree would be too deep");
    let mut nodes = vec![Node::default()];
    let mut pending = vec![(0, 0..spheres.len())];
    while let Some((at, range)) = pending.pop() {
        let own = &mut spheres[range.clone()];
        let low = own.iter().map(|it| it.centre - it.radius).fold(Vec3::INFINITY, Vec3::min);
        let high = own.iter().map(|it| it.centre + it.radius).fold(Vec3::NEG_INFINITY, Vec3::max);
        if own.len() <= LEAF {
            nodes[at] = Node { low, high, first: range.start as u32, count: own.len() as u32 };
            continue;
        }
        let (axis, middle, first) =
            ((high - low).max_position(), range.start + own.len() / 2, nodes.len());
        own.sort_by(|a, b| a.centre[axis].total_cmp(&b.centre[axis]));
        nodes[at] = Node { low, high, first: first as u32, count: 0 };
        nodes.extend([Node::default(); 2]);
        pending.extend([(first, range.start..middle), (first + 1, middle..range.end)]);
    }
    nodes
}

pub fn camera([rows, columns]: [usize; 2]) -> Camera {
    let eye = Vec3::new(1.5, 2.2, 9.0);
    let ahead = (0.7 * Vec3::Y - eye).normalize();
    let pixel_right = ahead.cross(Vec3::Y).normalize() * 0.9 / columns as f32;
    let pixel_down = ahead.cross(pixel_right);
    let top_left = ahead - 0.5 * (columns as f32 * pixel_right + rows as f32 * pixel_down);
    Camera { eye, top_left, pixel_right, pixel_down }
}
