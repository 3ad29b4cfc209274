//! Branches, loops and patterns, with neighbouring work-items going different ways.

use syclone::prelude::*;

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
