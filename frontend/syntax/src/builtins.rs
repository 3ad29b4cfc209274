//! The functions and methods that the compiler knows without `#[device]`.
//!
//! The macros make a shadow for each entry, so that rustc tells a built-in from a user's method of
//! the same name, and refuses any other method at the user's line. `docs/language.md` lists them.

/// The methods of one kind of receiver, which is exactly the kind that has them in Rust.
#[derive(Clone, Copy, Debug)]
pub struct Family {
    /// The trait that holds the shadows.
    pub name: &'static str,
    /// For numbers, the bounds of exactly the receivers that have these methods in Rust. On any
    /// other, a method of the same name is a user's.
    pub bound: Option<&'static str>,
    /// Blank-separated entries of a name, a slash and the number of arguments after the receiver.
    /// In front, `::` marks a function with no receiver, `&` a method that takes `&self`, and `^` one
    /// that takes `&mut self`. Behind, `?` marks one whose lowering needs the type of its result,
    /// and `*` one whose shadow is written by hand.
    entries: &'static str,
}

/// One entry of a [`Family`].
#[derive(Clone, Copy, Debug)]
pub struct Builtin {
    /// Its name in Rust.
    pub name: &'static str,
    /// How it takes `self`, if it does.
    pub receiver: Option<Passing>,
    /// The other arguments.
    pub arguments: usize,
    /// Whether lowering is told the type of its result.
    pub typed: bool,
    /// Whether the macros make its shadow.
    pub is_generated: bool,
}

/// How a method takes its receiver.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Passing {
    /// As `self`.
    Value,
    /// As `&self`.
    Shared,
    /// As `&mut self`.
    Exclusive,
}

/// Everything that is built in.
pub const FAMILIES: &[Family] = &[
    Family {
        name: "ScalarMethods",
        bound: Some("Scalar"),
        entries: "min/1 max/1 clamp/2 div_euclid/1 rem_euclid/1 &partial_cmp/1 ::cast/1?",
    },
    Family {
        name: "ConcreteMethods",
        bound: Some("Scalar + Concrete"),
        entries: "midpoint/1 to_le_bytes/0 to_be_bytes/0 to_ne_bytes/0 ::from_le_bytes/1? \
            ::from_be_bytes/1? ::from_ne_bytes/1?",
    },
    Family { name: "SignMethods", bound: Some("Signed"), entries: "abs/0 signum/0" },
    Family { name: "OrdMethods", bound: Some("Int + Ord"), entries: "&cmp/1" },
    Family {
        name: "IntMethods",
        bound: Some("Int"),
        entries: "wrapping_add/1 wrapping_sub/1 wrapping_mul/1 wrapping_neg/0 wrapping_shl/1 \
            wrapping_shr/1 checked_add/1 checked_sub/1 checked_mul/1 checked_div/1 checked_rem/1 \
            overflowing_add/1 overflowing_sub/1 overflowing_mul/1 saturating_add/1 \
            saturating_sub/1 saturating_mul/1 pow/1 count_ones/0 count_zeros/0 leading_zeros/0 \
            trailing_zeros/0 rotate_left/1 rotate_right/1 swap_bytes/0 reverse_bits/0",
    },
    Family {
        name: "ConcreteIntMethods",
        bound: Some("Int + Concrete"),
        entries: "wrapping_div/1 wrapping_rem/1 wrapping_pow/1 checked_neg/0 checked_shl/1 \
            checked_shr/1 checked_pow/1 overflowing_pow/1 saturating_pow/1 abs_diff/1 isqrt/0 \
            ilog2/0 ilog10/0 leading_ones/0 trailing_ones/0",
    },
    Family {
        name: "SignedIntMethods",
        bound: Some("Int + Signed"),
        entries: "wrapping_abs/0 checked_abs/0 saturating_neg/0 saturating_abs/0 unsigned_abs/0 \
            is_positive/0 is_negative/0 cast_unsigned/0",
    },
    Family {
        name: "UnsignedMethods",
        bound: Some("Unsigned"),
        entries: "wrapping_add_signed/1 checked_add_signed/1 saturating_add_signed/1 div_ceil/1 \
            next_multiple_of/1 is_multiple_of/1 next_power_of_two/0 is_power_of_two/0 \
            cast_signed/0",
    },
    Family {
        name: "FloatMethods",
        bound: Some("Float"),
        entries: "copysign/1 floor/0 ceil/0 round/0 round_ties_even/0 trunc/0 fract/0 recip/0 \
            mul_add/2 to_degrees/0 to_radians/0 is_nan/0 is_finite/0 is_infinite/0 \
            is_sign_negative/0 is_sign_positive/0 sqrt/0 cbrt/0 hypot/1 powi/1 powf/1 exp/0 \
            exp2/0 exp_m1/0 ln/0 ln_1p/0 log/1 log2/0 log10/0 sin/0 cos/0 tan/0 sin_cos/0 asin/0 \
            acos/0 atan/0 atan2/1 sinh/0 cosh/0 tanh/0 asinh/0 acosh/0 atanh/0 erf/0",
    },
    Family {
        name: "ConcreteFloatMethods",
        bound: Some("Float + Concrete"),
        entries: "is_normal/0 to_bits/0 ::from_bits/1? &total_cmp/1",
    },
    Family {
        name: "WideMethods",
        bound: None,
        entries: "wrapping_add/1 wrapping_sub/1 wrapping_mul/1 wrapping_neg/0 min/1 max/1",
    },
    Family {
        name: "HalfMethods",
        bound: None,
        entries: "::from_f32/1? to_f32/0 to_f64/0 ::from_bits/1? to_bits/0 is_nan/0 is_finite/0 \
            is_infinite/0 is_sign_negative/0 is_sign_positive/0",
    },
    Family { name: "CopyMethods", bound: None, entries: "&clone/0" },
    Family { name: "BoolMethods", bound: None, entries: "then/1 then_some/1" },
    Family {
        name: "OrderingMethods",
        bound: None,
        entries: "is_eq/0 is_ne/0 is_lt/0 is_le/0 is_gt/0 is_ge/0 reverse/0 then/1 \
            then_with/1",
    },
    Family { name: "ArrayMethods", bound: None, entries: "map/1 &as_slice/0" },
    Family { name: "IterableMethods", bound: None, entries: "into_iter/0" },
    Family {
        name: "SliceMethods",
        bound: None,
        entries: "&len/0 &is_empty/0 &iter/0 ^iter_mut/0 ^swap/2 ^fill/1 ^reverse/0 &get/1 \
            &first/0 &last/0 &contains/1 ^copy_from_slice/1 ^sort/0 ^sort_by/1 ^sort_unstable/0 \
            ^sort_unstable_by/1 ^sort_by_key/1 ^sort_unstable_by_key/1 &split_at/1 ^split_at_mut/1 \
            &split_first/0 &split_last/0 &chunks/1 ^chunks_mut/1 &chunks_exact/1 \
            ^chunks_exact_mut/1 &windows/1 &binary_search/1 &binary_search_by/1 \
            &partition_point/1 &starts_with/1 &ends_with/1 ^rotate_left/1 ^rotate_right/1 \
            ^copy_within/2 &get_unchecked/1 ^get_unchecked_mut/1",
    },
    Family { name: "ChunksMethods", bound: None, entries: "&remainder/0" },
    Family {
        name: "OptionMethods",
        bound: None,
        entries: "&is_some/0 &is_none/0 is_some_and/1 is_none_or/1 unwrap/0 expect/1 unwrap_or/1 \
            unwrap_or_else/1 map/1 map_or/2 map_or_else/2 and_then/1 filter/1 or/1 or_else/1 \
            zip/1 ok_or/1 ^take/0 &iter/0 unwrap_or_default/0*",
    },
    Family { name: "BorrowedOptionMethods", bound: None, entries: "copied/0 cloned/0" },
    Family {
        name: "ResultMethods",
        bound: None,
        entries: "&is_ok/0 &is_err/0 ok/0 err/0 unwrap_or/1 map/1 map_or/2 is_ok_and/1 unwrap/0* \
            expect/1* unwrap_or_default/0*",
    },
    Family { name: "RangeMethods", bound: None, entries: "&contains/1 &is_empty/0 &clone/0" },
    Family {
        name: "IteratorMethods",
        bound: None,
        entries: "step_by/1 rev/0 enumerate/0 zip/1 map/1 copied/0 cloned/0 skip/1 take/1 \
            filter/1 filter_map/1 flat_map/1 flatten/0 take_while/1 skip_while/1 chain/1 \
            sum/0? product/0? fold/2 reduce/1 for_each/1 ^any/1 ^all/1 count/0 last/0 min/0 \
            max/0 min_by/1 max_by/1 min_by_key/1 max_by_key/1 ^position/1 ^find/1 ^find_map/1 \
            ^next/0 ^nth/1",
    },
    Family { name: "ExactSizeMethods", bound: None, entries: "&len/0" },
    Family { name: "MemoryMethods", bound: None, entries: "&len/0 &is_empty/0 &shape/0" },
    Family { name: "RowMethods", bound: None, entries: "&row/1 &row_mut/1" },
    Family {
        name: "AtomicMethods",
        bound: None,
        entries: "load/1 store/2 swap/2 compare_exchange/4 compare_exchange_weak/4 fetch_add/2 \
            fetch_sub/2 fetch_min/2 fetch_max/2 fetch_and/2 fetch_or/2 fetch_xor/2 fetch_nand/2 \
            fetch_update/3",
    },
    Family {
        name: "ItemMethods",
        bound: None,
        entries: "&global_id/0 &local_id/0 &group_id/0 &global_range/0 &local_range/0 \
            &group_range/0 &global_linear_id/0 &local_linear_id/0 &group_linear_id/0 &barrier/0 \
            &group/0 &sub_group/0",
    },
    Family {
        name: "GroupMethods",
        bound: None,
        entries: "&local_linear_id/0 &local_linear_range/0 &reduce/2 &inclusive_scan/2 \
            &exclusive_scan/2 &broadcast/2 &any/1 &all/1",
    },
    Family {
        name: "SubGroupMethods",
        bound: None,
        entries: "&group_linear_id/0 &shuffle/2 &shuffle_up/2 &shuffle_down/2 &shuffle_xor/2",
    },
    Family { name: "ReducerMethods", bound: None, entries: "&combine/1" },
    Family { name: "OperatorMethods", bound: None, entries: "&combine/2 &identity/0?" },
    Family { name: "KernelMethods", bound: None, entries: "&call/1" },
];

/// Free functions of std, and of syclone, that are built in.
pub const FUNCTIONS: &[&str] = &["min", "max", "swap", "replace", "from_fn", "fence"];

/// The methods of arrays whose result borrows the receiver. An element of shared memory stays copied
/// in until the end of their statement.
pub const LENDING: &[&str] = &["iter", "iter_mut", "get", "first", "last"];

/// How the method of slices that has this name takes them, if there is one.
pub fn of_slices(name: &str) -> Option<Passing> {
    let slices = FAMILIES.iter().filter(|family| family.name == "SliceMethods" && family.has(name));
    slices.flat_map(Family::builtins).find(|builtin| builtin.name == name)?.receiver
}

/// The one family of numbers that has an entry of that name.
pub fn of_numbers(name: &str) -> Option<&'static Family> {
    FAMILIES.iter().find(|family| family.bound.is_some() && family.has(name))
}

impl Family {
    /// Its entries.
    pub fn builtins(&self) -> impl Iterator<Item = Builtin> {
        self.entries.split_whitespace().map(|entry| {
            let (name, count) = entry.split_once('/').expect("an entry has a slash");
            Builtin {
                name: name.trim_start_matches([':', '&', '^']),
                receiver: match name.as_bytes()[0] {
                    b':' => None,
                    b'&' => Some(Passing::Shared),
                    b'^' => Some(Passing::Exclusive),
                    _ => Some(Passing::Value),
                },
                arguments: count.trim_end_matches(['?', '*']).parse().expect("it has a count"),
                typed: count.ends_with('?'),
                is_generated: !count.ends_with('*'),
            }
        })
    }

    /// Whether the primitive type of that name has its bounds.
    pub fn includes(&self, primitive: &str) -> bool {
        let holds = |bound| match bound {
            "Int" | "Ord" => primitive.starts_with(['i', 'u']),
            "Float" => primitive.starts_with('f'),
            "Signed" => primitive.starts_with(['i', 'f']),
            "Unsigned" => primitive.starts_with('u'),
            _ => primitive.starts_with(['i', 'u', 'f']),
        };
        !primitive.ends_with("128") && self.bound.is_some_and(|all| all.split(" + ").all(holds))
    }

    /// Whether it has an entry of that name.
    pub fn has(&self, name: &str) -> bool {
        self.entries.contains(name) && self.builtins().any(|builtin| builtin.name == name)
    }
}
