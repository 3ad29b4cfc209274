//! A path tracer over a hierarchy of boxes. The rayon peer compiles this same file, without `kernels`.

pub use self::rays::{Node, Sphere, pixel};

/// The pixels along each side of the image.
pub const SIDE: usize = 192;
const SPHERES: usize = 2048;

/// The nodes, with the root first, and the spheres in the order of the leaves.
pub fn scene(unit: fn(usize, u32) -> f32) -> (Vec<Node>, Vec<Sphere>) {
    let sphere = |i| Sphere {
        centre: [16.0 * unit(i, 1) - 8.0, 16.0 * unit(i, 2) - 8.0, 8.0 + 16.0 * unit(i, 3)],
        radius: 0.2 + 0.3 * unit(i, 4),
        albedo: 0.3 + 0.6 * unit(i, 5),
        is_mirror: u32::from(i % 3 == 0),
    };
    let (mut nodes, mut spheres) = (Vec::new(), Vec::from_iter((0..SPHERES).map(sphere)));
    divide(&mut nodes, &mut spheres, 0, 0);
    (nodes, spheres)
}

/// Appends the tree of `spheres`, which start at `first`. A node's first child follows it.
fn divide(nodes: &mut Vec<Node>, spheres: &mut [Sphere], first: usize, axis: usize) {
    let bound = |side: f32, pick: fn(f32, f32) -> f32| {
        [0, 1, 2]
            .map(|k| spheres.iter().map(|s| s.centre[k] + side * s.radius).fold(f32::NAN, pick))
    };
    let (low, high, own) = (bound(-1.0, f32::min), bound(1.0, f32::max), nodes.len());
    nodes.push(Node { low, high, link: first as u32, count: spheres.len() as u32 });
    if spheres.len() > 2 {
        spheres.sort_by(|a, b| a.centre[axis].total_cmp(&b.centre[axis]));
        let (left, right) = spheres.split_at_mut(spheres.len() / 2);
        divide(nodes, left, first, (axis + 1) % 3);
        (nodes[own].link, nodes[own].count) = (nodes.len() as u32, 0);
        divide(nodes, right, first + left.len(), (axis + 1) % 3);
    }
}

#[cfg_attr(feature = "kernels", syclone::device)]
mod rays {
    use super::SIDE;

    type Vector = [f32; 3];

    #[derive(Clone, Copy)]
    #[cfg_attr(feature = "kernels", derive(syclone::DeviceType))]
    pub struct Node {
        pub low: Vector,
        pub high: Vector,
        /// The first sphere of a leaf, and otherwise the second child.
        pub link: u32,
        /// The spheres of a leaf.
        pub count: u32,
    }

    #[derive(Clone, Copy)]
    #[cfg_attr(feature = "kernels", derive(syclone::DeviceType))]
    pub struct Sphere {
        pub centre: Vector,
        pub radius: f32,
        pub albedo: f32,
        pub is_mirror: u32,
    }

    fn dot(a: Vector, b: Vector) -> f32 {
        a[0] * b[0] + a[1] * b[1] + a[2] * b[2]
    }

    /// `a + t * b`.
    fn along(a: Vector, t: f32, b: Vector) -> Vector {
        [a[0] + t * b[0], a[1] + t * b[1], a[2] + t * b[2]]
    }

    fn normalised(a: Vector) -> Vector {
        along([0.0; 3], 1.0 / dot(a, a).sqrt(), a)
    }

    /// A number from -1 to 1.
    fn random(state: &mut u32) -> f32 {
        *state = state.wrapping_mul(747_796_405).wrapping_add(2_891_336_453);
        ((*state ^ *state >> 15).wrapping_mul(277_803_737) >> 8) as f32 / 8_388_608.0 - 1.0
    }

    /// The distance to the first sphere on a ray, and its number.
    fn hit(nodes: &[Node], spheres: &[Sphere], from: Vector, to: Vector) -> Option<(f32, usize)> {
        let inverse = [1.0 / to[0], 1.0 / to[1], 1.0 / to[2]];
        let (mut stack, mut depth, mut nearest, mut found) = ([0u32; 32], 1, f32::MAX, None);
        while depth > 0 {
            depth -= 1;
            let at = stack[depth];
            let (node, mut enter, mut leave) = (nodes[at as usize], 0.0f32, nearest);
            for k in 0..3 {
                let a = (node.low[k] - from[k]) * inverse[k];
                let b = (node.high[k] - from[k]) * inverse[k];
                (enter, leave) = (enter.max(a.min(b)), leave.min(a.max(b)));
            }
            if enter > leave {
                continue;
            }
            if node.count == 0 {
                stack[depth] = node.link;
                stack[depth + 1] = at + 1;
                depth += 2;
            }
            for number in node.link..node.link + node.count {
                let sphere = spheres[number as usize];
                let gap = along(sphere.centre, -1.0, from);
                let middle = dot(gap, to);
                let square = middle * middle - dot(gap, gap) + sphere.radius * sphere.radius;
                if square > 0.0 {
                    let distance = middle - square.sqrt();
                    if distance > 1e-3 && distance < nearest {
                        (nearest, found) = (distance, Some((distance, number as usize)));
                    }
                }
            }
        }
        found
    }

    pub fn pixel(nodes: &[Node], spheres: &[Sphere], x: usize, y: usize) -> f32 {
        let (mut state, mut light) = ((y * SIDE + x) as u32, 0.0);
        for _ in 0..2 {
            let u = (x as f32 + random(&mut state)) / SIDE as f32 - 0.5;
            let v = (y as f32 + random(&mut state)) / SIDE as f32 - 0.5;
            let (mut from, mut to, mut weight) = ([0.0; 3], normalised([u, v, 1.0]), 1.0);
            for _ in 0..6 {
                let Some((distance, number)) = hit(nodes, spheres, from, to) else {
                    light += weight * (1.0 + to[1]);
                    break;
                };
                let sphere = spheres[number];
                from = along(from, distance, to);
                let normal = normalised(along(from, -1.0, sphere.centre));
                to = if sphere.is_mirror == 1 {
                    along(to, -2.0 * dot(to, normal), normal)
                } else {
                    let scatter = [random(&mut state), random(&mut state), random(&mut state)];
                    normalised(along(normal, 0.57, scatter))
                };
                weight *= sphere.albedo;
            }
        }
        light
    }
}
