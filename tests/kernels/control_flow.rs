//! Branches, loops and patterns, with neighbouring work-items going different ways.

use syclone::prelude::*;

use crate::oracle::{assert_mentions, refusal};

fn inputs() -> Vec<i32> {
    (-3..70).collect()
}

#[test]
#[expect(clippy::needless_late_init, reason = "it is under test")]
fn if_is_a_value_and_loop_variables_shadow() {
    same_as_rust!(inputs(), |x: i32| {
        let k = if x < 0 {
            1
        } else if x % 2 == 0 {
            20
        } else {
            300
        };
        let mut sum = 0;
        for k in 0..x % 5 {
            let k = k * k;
            sum += k;
        }
        let late;
        if sum > 4 {
            late = k + 1;
        } else {
            late = -k;
        }
        [k, sum, late]
    });
}

#[test]
fn labels_leave_divergent_loops() {
    same_as_rust!(inputs(), |x: i32| {
        let (mut visits, mut n) = (0, x);
        'rows: for row in 0..x {
            for column in 0.. {
                if column > row {
                    continue 'rows;
                }
                if (row * column + x) % 23 == 0 {
                    break 'rows;
                }
                if column % 3 == 1 {
                    continue;
                }
                visits += column;
            }
        }
        let steps = 'count: {
            if x <= 0 {
                break 'count -1;
            }
            let mut steps = 0;
            loop {
                if n == 1 {
                    break steps;
                }
                n = if n % 2 == 0 { n / 2 } else { 3 * n + 1 };
                steps += 1;
            }
        };
        if steps == 7 {
            return [0; 2];
        }
        [visits, steps]
    });
}

#[test]
fn match_has_guards_ranges_and_alternatives() {
    const SPECIAL: i32 = 42;
    same_as_rust!(inputs(), |x: i32| {
        let class = match x {
            ..0 => -1,
            SPECIAL => 1000,
            0 | 1 => 0,
            small @ 2..=9 if small % 2 == 0 => small,
            2..10 => 5,
            10 => 6,
            12 => 7,
            _ if matches!(x % 10, 3 | 7) => 8,
            _ => 9,
        };
        let either = match (x % 3, x % 4) {
            (a, 0) | (0, a) if a > 1 => a,
            (1, b) | (b, 1) => 10 + b,
            (..) => 20,
        };
        let [first, .., last] = [x, 1, 2, x + 3];
        [class, either, first * last]
    });
}

#[test]
fn lets_can_fail() {
    same_as_rust!(inputs(), |x: i32| {
        let Some(next) = (x % 7 != 0).then_some(x + 1) else { return [-1; 3] };
        let chained = if let Some(v) = 100i32.checked_div(x - 5)
            && let v @ 1.. = v % 4
            && v != 2
        {
            v
        } else {
            -2
        };
        let (mut rest, mut rounds) = (x as u8, 0);
        while let Some(less) = rest.checked_sub(9) {
            (rest, rounds) = (less, rounds + 1);
        }
        [next, chained, rounds]
    });
}

#[test]
fn operands_are_evaluated_in_order() {
    same_as_rust!([1, 2], |x: i32| {
        let mut a = x;
        let sum = a + {
            a *= 10;
            a
        };
        a += {
            a += 1;
            5
        };
        let mut bump = || {
            a += 1;
            a
        };
        let pair = (bump(), bump());
        let frozen = move || a;
        a = 0;
        [sum, pair.0, pair.1, frozen(), a]
    });
}

#[test]
fn items_inside_a_kernel_have_their_own_scopes() {
    const SCALE: u32 = 2;
    same_as_rust!([1u32, 5], |x: u32| {
        let inner = {
            const SCALE: u32 = 100;
            x * SCALE
        };
        use std::f32::consts::PI;
        [inner, (x as f32 * PI) as u32]
    });
    same_as_rust!([1u32], |x: u32| x * SCALE);
}

#[device]
fn step(count: &mut u32) -> u32 {
    *count += 1;
    *count
}

#[test]
fn a_guard_may_change_only_what_the_match_does_not_depend_on() {
    same_as_rust!([1, 2, 3], |x: u32| {
        let mut count = 0;
        let found = match count + x {
            1 | 2 if step(&mut count) > x => 0,
            other => other,
        };
        [found, count]
    });
    let out = Buffer::<u32>::zeros(1);
    let repeated = refusal(kernel!(|| match (out[0], 1) {
        (0, _) | (_, 1) if step(&mut out[0]) > 5 => {}
        _ => {}
    }));
    assert_mentions(&repeated, &["may overlap", &line_of!("(0, _) | (_, 1)")]);
    let stale = refusal(kernel!(|| {
        let mut pair = (out[0], 0);
        out[0] = match pair {
            (0, _) if step(&mut pair.1) > 5 => 0,
            (_, second) => second,
        };
    }));
    assert_mentions(&stale, &["match on a copy", &line_of!("(0, _) if step")]);
}

#[derive(Clone, Copy, DeviceType)]
enum Sign {
    Plus,
    Minus,
}

#[device]
impl Sign {
    fn apply(self, x: i32) -> i32 {
        use Sign::*;
        match self {
            Plus => x,
            Minus => -x,
        }
    }
}

#[test]
fn variables_are_seen_past_a_glob_that_does_not_hide_them() {
    same_as_rust!([1, 2], |x: i32| {
        let max = x + 1;
        {
            use Sign::*;
            Minus.apply(max) + Plus.apply(x * max)
        }
    });
}

#[test]
#[expect(
    clippy::excessive_precision,
    clippy::unnecessary_cast,
    reason = "it rounds differently through an `f64`"
)]
fn a_cast_hints_at_the_type_of_a_literal_in_a_block() {
    same_as_rust!([1], |x: u32| (-{ 1.000_000_059_604_644_775_390_625_000_01 } as f32).to_bits()
        + x);
}
