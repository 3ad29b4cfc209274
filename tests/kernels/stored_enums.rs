//! Enums with an integer `repr`, in buffers.

use syclone::prelude::*;

use crate::support::on_each_device;

#[derive(Clone, Copy, Debug, PartialEq, DeviceType)]
#[repr(u8)]
enum Shape {
    Point,
    Square(f32),
    Mixed { narrow: u8, wide: i64, pair: [u16; 2] },
}

#[derive(Clone, Copy, Debug, PartialEq, DeviceType)]
#[repr(C, u16)]
enum Padded<T> {
    Byte(u8) = 7,
    Nothing = 0,
    Any(T),
}

#[derive(Clone, Copy, Debug, PartialEq, DeviceType)]
#[repr(i8)]
enum Turn {
    Left = -1,
    Straight,
    Right,
    Back = 100,
}

#[derive(Clone, Copy, Debug, PartialEq, DeviceType)]
struct Step {
    is_last: bool,
    turn: Turn,
    shape: Shape,
}

const MIXED: Shape = Shape::Mixed { narrow: 200, wide: -3, pair: [1, 65535] };
const SHAPES: [Shape; 3] = [Shape::Point, Shape::Square(1.5), MIXED];
const TURNS: [Turn; 4] = [Turn::Left, Turn::Straight, Turn::Right, Turn::Back];

#[device]
fn grow(shape: &mut Shape) {
    match shape {
        Shape::Point => *shape = MIXED,
        Shape::Square(side) => *side *= 2.0,
        Shape::Mixed { wide, pair, .. } => {
            *shape = Shape::Square(*wide as f32 + f32::from(pair[1]))
        }
    }
}

#[test]
fn each_variant_goes_to_a_device_and_back() {
    let steps =
        (0..12).map(|at| Step { is_last: at == 11, turn: TURNS[at % 4], shape: SHAPES[at % 3] });
    same_as_rust!(Vec::from_iter(steps), |mut step: Step| {
        grow(&mut step.shape);
        Step { turn: TURNS[(step.turn as i32).rem_euclid(4) as usize], ..step }
    });
    let padded = [Padded::Byte(9), Padded::Nothing, Padded::Any(1u64 << 40)];
    same_as_rust!(padded, |value: Padded<u64>| match value {
        Padded::Byte(byte) => Padded::Any(f32::from(byte)),
        Padded::Nothing => Padded::Byte(1),
        Padded::Any(wide) => Padded::Byte((wide >> 38) as u8),
    });
}

#[test]
fn variants_overlap_in_private_arrays_and_tables_too() {
    same_as_rust!([0usize, 1, 2], |at: usize| {
        let mut shapes = [SHAPES[at]; 3];
        shapes[at] = SHAPES[(at + 1) % 3];
        grow(&mut shapes[1]);
        shapes[1..].iter_mut().for_each(grow);
        shapes
    });
}

#[test]
fn new_buffers_fills_and_elements_hold_variants() {
    on_each_device(|queue| {
        let (shapes, turns) = (Buffer::<Shape>::zeros(3), Buffer::<Turn>::zeros(2));
        queue.fill(&shapes.slice(1..)?, MIXED)?;
        let square = Shape::Square(4.0);
        queue.single_task(kernel!(|| {
            shapes[2] = if turns[0] == Turn::Straight { square } else { Shape::Point };
            grow(&mut shapes[2]);
            turns[1] = Turn::Left;
        }))?;
        assert_eq!(shapes.to_vec()?, [Shape::Point, MIXED, Shape::Square(8.0)]);
        assert_eq!(turns.to_vec()?, [Turn::Straight, Turn::Left]);
        Ok(())
    });
}

#[test]
fn unwritten_memory_holds_valid_variants() {
    on_each_device(|queue| {
        // A device reuses this memory.
        let junk = Buffer::<u8>::zeros(64);
        queue.fill(&junk, 0x55)?.released().wait()?;
        drop(junk);
        let turns = Buffer::from_vec(vec![Turn::Back; 64]);
        queue.submit(|cgh| {
            let turns = turns.overwrite(cgh);
            cgh.single_task(kernel!(|| turns[0] = Turn::Right));
        })?;
        assert!(turns.to_vec()?.iter().all(|turn| TURNS.contains(turn)));
        Ok(())
    });
}
