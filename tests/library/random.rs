//! The generator: its published values, its distributions, and its sameness on every device.

use syclone::prelude::*;
use syclone::random::{Philox, philox};

use crate::support::{on_devices, on_each_device};

#[test]
fn philox_gives_the_known_answers_of_its_authors() {
    let counters = [[0; 4], [u32::MAX; 4], [0x243f_6a88, 0x85a3_08d3, 0x1319_8a2e, 0x0370_7344]];
    let keys = [[0; 2], [u32::MAX; 2], [0xa409_3822, 0x299f_31d0]];
    let answers = [
        [0x6627_e8d5, 0xe169_c58d, 0xbc57_ac4c, 0x9b00_dbd8],
        [0x408f_276d, 0x41c8_3b0e, 0xa20b_c7c6, 0x6d54_51fd],
        [0xd16c_fe09, 0x94fd_cceb, 0x5001_e420, 0x2412_6ea1],
    ];
    on_each_device(|queue| {
        let output = Buffer::<[u32; 4]>::zeros(3);
        queue.parallel_for(3, kernel!(|i| output[i] = philox(counters[i], keys[i])))?;
        assert_eq!(output.to_vec()?, answers);
        Ok(())
    });
}

#[test]
fn a_stream_is_its_blocks_in_order() {
    let mut rng = Philox::new(2 << 32 | 1, 4 << 32 | 3);
    let blocks = [0, 1, 2].map(|block| philox([block, 0, 3, 4], [1, 2]));
    assert_eq!([(); 12].map(|()| rng.next_u32()), blocks.as_flattened());
}

/// Items first draw different numbers of words, so that they are at different places in a block.
#[device]
fn generator(stream: usize) -> Philox {
    let mut rng = Philox::new(0x1234_5678_9abc, stream as u64);
    for _ in 0..stream % 5 {
        rng.next_u32();
    }
    rng
}

#[test]
fn draws_have_the_same_bits_on_every_device_as_on_the_host() {
    on_devices(
        |device| device.info().exact_f32_division,
        |queue| {
            let draw: Kernel<usize, [f64; 4]> = kernel!(|i| {
                let mut rng = generator(i);
                let singles = [rng.uniform_f32(), rng.normal_f32()];
                [singles[0] as f64, singles[1] as f64, rng.uniform_f64(), rng.normal_f64()]
            });
            let output = Buffer::zeros(2000);
            queue.parallel_for(2000, kernel!(|i| output[i] = draw.call(i)))?;
            assert!(output.to_vec()?.into_iter().eq((0..2000).map(|i| draw.call(i))));
            Ok(())
        },
    );
}

#[test]
fn normal_draws_are_the_box_muller_transform_of_their_words() {
    let transform =
        |u: f64, turn: f64| (-2.0 * u.ln()).sqrt() * (turn * std::f64::consts::PI).sin();
    for stream in 0..20_000 {
        let [mut words, mut draws] = [Philox::new(5, stream); 2];
        let u = f64::from((words.next_u32() | 1) as f32) / 2f64.powi(32);
        let single = transform(u, f64::from(words.next_u32() as i32) / 2f64.powi(32));
        assert!((f64::from(draws.normal_f32()) - single).abs() <= 6e-7 * single.abs());
        let u = (words.next_u64() | 1) as f64 / 2f64.powi(64);
        let double = transform(u, words.next_u64() as i64 as f64 / 2f64.powi(64));
        assert!((draws.normal_f64() - double).abs() <= 2e-15 * double.abs());
    }
}

#[test]
fn draws_follow_their_distributions() {
    const DRAWS: u64 = 100_000;
    let uniform = [(0.0, 0.0), (0.01, 0.01), (0.5, 0.5), (0.9, 0.9), (1.0, 1.0)];
    let normal =
        [(-3.0, 0.001_350), (-1.0, 0.158_655), (0.0, 0.5), (0.5, 0.691_462), (2.0, 0.977_250)];
    let check = |draw: fn(&mut Philox) -> f64, quantiles: [(f64, f64); 5]| {
        let draws = Vec::from_iter((0..DRAWS).map(|stream| draw(&mut Philox::new(1, stream))));
        for (bound, chance) in quantiles {
            let share = draws.iter().filter(|&&draw| draw < bound).count() as f64 / DRAWS as f64;
            let deviation = (chance * (1.0 - chance) / DRAWS as f64).sqrt();
            assert!((share - chance).abs() <= 4.0 * deviation, "{share} are below {bound}");
        }
    };
    check(|rng| rng.uniform_f32().into(), uniform);
    check(Philox::uniform_f64, uniform);
    check(|rng| rng.normal_f32().into(), normal);
    check(Philox::normal_f64, normal);
}
