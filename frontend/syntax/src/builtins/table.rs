//! The table of built-ins. `(&self, _) len;` is a method `len` that borrows and has one more argument.

use super::{Bound, Builtin, Family, Operands, Operator, Passing, Shadow};

/// A template for the entries that have that signature.
macro_rules! signature {
    (self $(, $rest:tt)*) => { signature!(@ Some(Passing::Value); $($rest)*) };
    (&self $(, $rest:tt)*) => { signature!(@ Some(Passing::Shared); $($rest)*) };
    (&mut self $(, $rest:tt)*) => { signature!(@ Some(Passing::Exclusive); $($rest)*) };
    (@ $receiver:expr; $($argument:tt)*) => {
        Builtin {
            name: "",
            receiver: $receiver,
            arguments: <[&str]>::len(&[$(stringify!($argument)),*]),
            shadow: Shadow::Untyped,
        }
    };
    ($($argument:tt),*) => { signature!(@ None; $($argument)*) };
}

macro_rules! group {
    ($signature:tt $($name:ident)*) => { group!($signature $($name)* => Untyped) };
    ($signature:tt $($name:ident)* => $shadow:ident) => {
        &[$(Builtin { name: stringify!($name), shadow: Shadow::$shadow, ..signature! $signature }),*]
    };
}

macro_rules! families {
    ($($family:ident $(: $($bound:ident),+)? {
        $(..$shared:expr,)* $(($($signature:tt)*) $($name:ident)* $(=> $shadow:ident)?;)*
    })*) => {
        &[$(Family {
            name: stringify!($family),
            bounds: &[$($(Bound::$bound),+)?],
            groups: &[$($shared,)* $(group!(($($signature)*) $($name)* $(=> $shadow)?)),*],
        }),*]
    };
}

/// The methods of slices whose result borrows them.
pub(super) const VIEWS: [&[Builtin]; 6] = [
    group!((&self) iter first last split_first split_last as_flattened),
    group!((&mut self) iter_mut first_mut last_mut split_first_mut split_last_mut as_flattened_mut),
    group!((&self, _) get get_unchecked split_at split_at_checked chunks chunks_exact windows),
    group!((&mut self, _) get_mut get_unchecked_mut split_at_mut chunks_mut chunks_exact_mut),
    group!((&self) as_chunks first_chunk split_first_chunk => ByHand),
    group!((&mut self) as_chunks_mut first_chunk_mut => ByHand),
];

/// Everything that is built in.
pub const FAMILIES: &[Family] = families! {
    ScalarMethods: Scalar {
        (self, _) min max div_euclid rem_euclid;
        (self, _, _) clamp;
        (_) cast => Typed;
    }
    ConcreteMethods: Scalar, Concrete {
        (self) to_le_bytes to_be_bytes to_ne_bytes;
        (self, _) midpoint;
        (_) from_le_bytes from_be_bytes from_ne_bytes => Typed;
    }
    SignMethods: Signed { (self) abs signum; }
    IntMethods: Int {
        (self) wrapping_neg count_ones count_zeros leading_zeros trailing_zeros swap_bytes reverse_bits;
        (self, _) wrapping_add wrapping_sub wrapping_mul wrapping_shl wrapping_shr checked_add checked_sub
            checked_mul checked_div checked_rem overflowing_add overflowing_sub overflowing_mul
            saturating_add saturating_sub saturating_mul pow rotate_left rotate_right;
    }
    ConcreteIntMethods: Int, Concrete {
        (self) checked_neg overflowing_neg isqrt ilog2 ilog10 checked_ilog2 leading_ones trailing_ones
            to_le to_be;
        (self, _) wrapping_div wrapping_rem wrapping_pow checked_shl checked_shr checked_pow
            overflowing_div overflowing_rem overflowing_shl overflowing_shr overflowing_pow
            saturating_div saturating_pow unbounded_shl unbounded_shr abs_diff;
        (_) from_le from_be;
        () min_value max_value => Typed;
    }
    SignedIntMethods: Int, Signed {
        (self) wrapping_abs checked_abs overflowing_abs saturating_neg saturating_abs unsigned_abs
            is_positive is_negative cast_unsigned;
        (self, _) wrapping_add_unsigned checked_add_unsigned saturating_add_unsigned
            wrapping_sub_unsigned checked_sub_unsigned saturating_sub_unsigned;
    }
    UnsignedMethods: Unsigned {
        (self) next_power_of_two checked_next_power_of_two is_power_of_two cast_signed;
        (self, _) wrapping_add_signed checked_add_signed overflowing_add_signed saturating_add_signed
            div_ceil next_multiple_of is_multiple_of;
        (self, _, _) carrying_add borrowing_sub;
    }
    FloatMethods: Float {
        (self) floor ceil round round_ties_even trunc fract recip to_degrees to_radians is_nan is_finite
            is_infinite is_sign_negative is_sign_positive sqrt cbrt exp exp2 exp_m1 ln ln_1p log2 log10
            sin cos tan sin_cos asin acos atan sinh cosh tanh asinh acosh atanh erf;
        (self, _) copysign hypot powi powf log atan2;
        (self, _, _) mul_add;
    }
    ConcreteFloatMethods: Float, Concrete {
        (self) is_normal is_subnormal to_bits;
        (&self, _) total_cmp;
        (_) from_bits => Typed;
    }
    WideMethods {
        (self) wrapping_neg count_ones leading_zeros trailing_zeros swap_bytes to_le_bytes to_be_bytes
            to_ne_bytes;
        (self, _) wrapping_add wrapping_sub wrapping_mul wrapping_shl wrapping_shr rotate_left
            rotate_right pow min max;
        (_) from_le_bytes from_be_bytes from_ne_bytes => Typed;
    }
    UnsignedWideMethods { (self, _) overflowing_add overflowing_sub checked_add checked_sub; }
    SignedWideMethods { (self) abs unsigned_abs; }
    AsciiMethods {
        (&self) is_ascii is_ascii_digit is_ascii_hexdigit is_ascii_alphabetic is_ascii_alphanumeric
            is_ascii_lowercase is_ascii_uppercase is_ascii_whitespace to_ascii_lowercase
            to_ascii_uppercase;
    }
    HalfMethods {
        (self) to_f32 to_f64 to_bits is_nan is_finite is_infinite is_sign_negative is_sign_positive;
        (_) from_f32 from_bits => Typed;
    }
    CloneMethods { (&self) clone => Cloned; }
    EqualityMethods { (&self, _) eq ne => PartialEq; }
    PartialOrderMethods { (&self, _) partial_cmp lt le gt ge => PartialOrd; }
    OrderMethods { (&self, _) cmp => Ordered; }
    BoolMethods { (self, _) then then_some; }
    OrderingMethods {
        (self) is_eq is_ne is_lt is_le is_gt is_ge reverse;
        (self, _) then then_with;
    }
    ArrayMethods {
        (self, _) map;
        (&self) as_slice;
        (&mut self) as_mut_slice;
    }
    AsSliceMethods { (&self) as_ref; }
    AsMutableSliceMethods { (&mut self) as_mut; }
    IterableMethods { (self) into_iter; }
    SliceMethods {
        ..VIEWS[0], ..VIEWS[1], ..VIEWS[2], ..VIEWS[3], ..VIEWS[4], ..VIEWS[5],
        (&self) len is_empty is_sorted;
        (&self, _) contains binary_search binary_search_by partition_point starts_with ends_with;
        (&self, _, _) binary_search_by_key;
        (&mut self) reverse sort sort_unstable;
        (&mut self, _) fill fill_with copy_from_slice clone_from_slice swap_with_slice sort_by
            sort_unstable_by sort_by_key sort_unstable_by_key rotate_left rotate_right;
        (&mut self, _, _) swap copy_within;
    }
    ChunksMethods { (&self) remainder; }
    MutableChunksMethods { (self) into_remainder; }
    OptionMethods {
        (self) unwrap flatten;
        (self, _) is_some_and is_none_or expect unwrap_or unwrap_or_else map and and_then filter or
            or_else xor zip ok_or ok_or_else;
        (self, _, _) map_or map_or_else;
        (&self) is_some is_none iter as_ref;
        (&mut self) take as_mut;
        (&mut self, _) replace insert get_or_insert get_or_insert_with;
        (self) unwrap_or_default => ByHand;
    }
    BorrowedOptionMethods { (self) copied cloned; }
    ResultMethods {
        (self) ok err;
        (self, _) unwrap_or unwrap_or_else map map_err and_then or_else is_ok_and is_err_and;
        (self, _, _) map_or;
        (&self) is_ok is_err;
        (self) unwrap unwrap_or_default => ByHand;
        (self, _) expect => ByHand;
    }
    RangeMethods {
        (&self) is_empty;
        (&self, _) contains;
    }
    InclusiveRangeMethods { (&self) start end; }
    IteratorMethods {
        (self) rev enumerate copied cloned flatten count last min max;
        (self, _) step_by zip map skip take filter filter_map flat_map take_while skip_while map_while
            chain reduce for_each min_by max_by min_by_key max_by_key;
        (self, _, _) fold rfold scan;
        (&mut self) next next_back by_ref;
        (&mut self, _) any all position rposition find rfind find_map nth;
        (self) sum product => ByHand;
    }
    ExactSizeMethods { (&self) len; }
    MemoryMethods { (&self) len is_empty shape; }
    RowMethods { (&self, _) row row_mut; }
    AtomicMethods {
        (self, _) load;
        (self, _, _) store swap fetch_add fetch_sub fetch_min fetch_max fetch_and fetch_or fetch_xor
            fetch_nand;
        (self, _, _, _) fetch_update;
        (self, _, _, _, _) compare_exchange compare_exchange_weak;
    }
    ItemMethods {
        (&self) global_id local_id group_id global_range local_range group_range global_linear_id
            local_linear_id group_linear_id barrier group sub_group;
    }
    GroupMethods {
        (&self) local_linear_id local_linear_range;
        (&self, _) any all;
        (&self, _, _) reduce inclusive_scan exclusive_scan broadcast;
    }
    SubGroupMethods {
        (&self) group_linear_id;
        (&self, _, _) shuffle shuffle_up shuffle_down shuffle_xor;
    }
    ReducerMethods { (&self, _) combine; }
    OperatorMethods {
        (&self, _, _) combine;
        (&self) identity => Typed;
    }
    KernelMethods { (&self, _) call; }
};

/// Free functions of std, and of syclone, that are built in.
pub const FUNCTIONS: &[&str] = &[
    "min",
    "max",
    "swap",
    "replace",
    "take",
    "drop",
    "from_fn",
    "zip",
    "once",
    "repeat",
    "black_box",
    "read_volatile",
    "identity",
    "fence",
];

/// The methods of arrays for which an element of shared memory stays copied in until the end of
/// their statement.
pub const LENDING: &[&str] = &["iter", "iter_mut", "get", "first", "last"];

/// Each trait of `std::ops` that is an operator.
pub const OPERATORS: &[Operator] = &[
    operator("Neg", "neg", Operands::Unary),
    operator("Not", "not", Operands::Unary),
    operator("Add", "add", Operands::Binary),
    operator("AddAssign", "add_assign", Operands::Assigning),
    operator("Sub", "sub", Operands::Binary),
    operator("SubAssign", "sub_assign", Operands::Assigning),
    operator("Mul", "mul", Operands::Binary),
    operator("MulAssign", "mul_assign", Operands::Assigning),
    operator("Div", "div", Operands::Binary),
    operator("DivAssign", "div_assign", Operands::Assigning),
    operator("Rem", "rem", Operands::Binary),
    operator("RemAssign", "rem_assign", Operands::Assigning),
    operator("BitAnd", "bitand", Operands::Binary),
    operator("BitAndAssign", "bitand_assign", Operands::Assigning),
    operator("BitOr", "bitor", Operands::Binary),
    operator("BitOrAssign", "bitor_assign", Operands::Assigning),
    operator("BitXor", "bitxor", Operands::Binary),
    operator("BitXorAssign", "bitxor_assign", Operands::Assigning),
    operator("Shl", "shl", Operands::Binary),
    operator("ShlAssign", "shl_assign", Operands::Assigning),
    operator("Shr", "shr", Operands::Binary),
    operator("ShrAssign", "shr_assign", Operands::Assigning),
];

const fn operator(name: &'static str, method: &'static str, operands: Operands) -> Operator {
    Operator { name, method, operands }
}
