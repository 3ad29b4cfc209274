//! Kernels that arithmetic bounds.

use syclone::prelude::*;

use crate::problems::{mandelbrot, nbody, normal_cdf, options, unit};
use crate::{Prepared, Result};

pub fn black_scholes(queue: &Queue) -> Result<Prepared> {
    use options::{N, RATE, VOLATILITY, input, is_right};
    let [spot, strike, years] = [0, 1, 2].map(|field| Buffer::from_fn(N, |i| input(i)[field]));
    let run = move |queue: &Queue, [call, put]: &[Buffer<f32>; 2]| {
        queue.submit(|cgh| {
            let (spot, strike, years) = (spot.read(cgh), strike.read(cgh), years.read(cgh));
            let (call, put) = (call.overwrite(cgh), put.overwrite(cgh));
            cgh.parallel_for(
                N,
                kernel!(|i| {
                    let (s, k, t): (f32, f32, f32) = (spot[i], strike[i], years[i]);
                    let spread = VOLATILITY * t.sqrt();
                    let d1 = ((s / k).ln() + (RATE + 0.5 * VOLATILITY * VOLATILITY) * t) / spread;
                    let (n1, n2) = (normal_cdf(d1), normal_cdf(d1 - spread));
                    let discounted = k * (-RATE * t).exp();
                    call[i] = s * n1 - discounted * n2;
                    put[i] = discounted * (1.0 - n2) - s * (1.0 - n1);
                }),
            );
        })?;
        Ok(())
    };
    let prices = [(); 2].map(|()| Buffer::zeros(N));
    Prepared::new(queue, prices, run, |[call, put], _| {
        Ok(is_right(&call.host_read()?, &put.host_read()?))
    })
}

#[device]
fn escape_count(row: u32, col: u32) -> u32 {
    let (cx, cy) = (-2.0 + col as f32 * (3.0 / 1024.0), -1.5 + row as f32 * (3.0 / 1024.0));
    let (mut x, mut y, mut count) = (0.0f32, 0.0f32, 0);
    while count < 256 && x * x + y * y <= 4.0 {
        let next_x = x * x - y * y + cx;
        y = 2.0 * x * y + cy;
        x = next_x;
        count += 1;
    }
    count
}

pub fn mandelbrot(queue: &Queue) -> Result<Prepared> {
    use mandelbrot::{N, is_right};
    let run = |queue: &Queue, image: &Buffer<u32, 2>| {
        queue.submit(|cgh| {
            let image = image.overwrite(cgh);
            cgh.parallel_for(
                [N, N],
                kernel!(|[r, c]| image[[r, c]] = escape_count(r as u32, c as u32)),
            );
        })?;
        Ok(())
    };
    Prepared::new(queue, Buffer::zeros([N, N]), run, |image, _| Ok(is_right(&image.to_vec()?)))
}

pub fn nbody(queue: &Queue) -> Result<Prepared> {
    use nbody::{N, SOFTENING, is_right, mass};
    let [x, y, z] = [1, 2, 3].map(|seed| Buffer::from_fn(N, |i| unit(i, seed)));
    let m = Buffer::from_fn(N, mass);
    let run = move |queue: &Queue, [ax, ay, az]: &[Buffer<f32>; 3]| {
        queue.submit(|cgh| {
            let (x, y, z, m) = (x.read(cgh), y.read(cgh), z.read(cgh), m.read(cgh));
            let (ax, ay, az) = (ax.overwrite(cgh), ay.overwrite(cgh), az.overwrite(cgh));
            cgh.parallel_for(
                N,
                kernel!(|i| {
                    let (xi, yi, zi) = (x[i], y[i], z[i]);
                    let (mut sx, mut sy, mut sz) = (0.0, 0.0, 0.0);
                    for j in 0..N {
                        let (dx, dy, dz) = (x[j] - xi, y[j] - yi, z[j] - zi);
                        let inverse = 1.0 / (dx * dx + dy * dy + dz * dz + SOFTENING).sqrt();
                        let pull = m[j] * inverse * inverse * inverse;
                        sx += dx * pull;
                        sy += dy * pull;
                        sz += dz * pull;
                    }
                    ax[i] = sx;
                    ay[i] = sy;
                    az[i] = sz;
                }),
            );
        })?;
        Ok(())
    };
    Prepared::new(queue, [(); 3].map(|()| Buffer::zeros(N)), run, |[ax, ay, az], _| {
        Ok(is_right([&ax.to_vec()?, &ay.to_vec()?, &az.to_vec()?]))
    })
}
