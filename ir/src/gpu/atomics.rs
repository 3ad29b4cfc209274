//! What a device promises of atomics and fences, beyond relaxed operations on integers.

use crate::{Instruction, Kernel, Op, Ordering, Space, Type, walk};

/// The strongest ordering that a device has for each purpose: `Relaxed`, `AcqRel` or `SeqCst`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Orderings {
    /// Of atomics on local memory, within a work-group.
    pub local_atomics: Ordering,
    /// Of atomics on global memory, across the device.
    pub global_atomics: Ordering,
    /// Of barriers, within a work-group. It is never `Relaxed`, and `AcqRel` is enough.
    pub barriers: Ordering,
    /// Of fences, across the device.
    pub fences: Ordering,
}

impl Orderings {
    /// Every ordering, for every purpose.
    pub const ALL: Self = Self::up_to(Ordering::SeqCst);

    /// The same for every purpose.
    pub const fn up_to(strongest: Ordering) -> Self {
        Self {
            local_atomics: strongest,
            global_atomics: strongest,
            barriers: strongest,
            fences: strongest,
        }
    }

    /// The first ordering that a kernel asks for in vain, and what for.
    pub fn first_lacking(&self, kernel: &Kernel) -> Option<(Ordering, &'static str)> {
        let strength = |ordering| match ordering {
            Ordering::Relaxed => 0,
            Ordering::Acquire | Ordering::Release | Ordering::AcqRel => 1,
            Ordering::SeqCst => 2,
        };
        let mut lacking = None;
        walk(&kernel.body, &mut |statement| {
            let (wanted, offered, purpose) = match statement.instruction {
                Instruction::Fence(wanted) => (wanted, self.fences, "fences"),
                Instruction::Let(_, Op::Atomic(_, at, wanted)) => {
                    match kernel.memories[at.memory].space {
                        Space::Local => (wanted, self.local_atomics, "atomics on local memory"),
                        _ => (wanted, self.global_atomics, "atomics on global memory"),
                    }
                }
                _ => return,
            };
            if strength(wanted) > strength(offered) {
                lacking.get_or_insert((wanted, purpose));
            }
        });
        lacking
    }
}

/// The memories in which one instruction adds to a float atomically.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct FloatAdds {
    /// For `f32` and `f64`, in global memory.
    pub global: [bool; 2],
    /// For `f32` and `f64`, in local memory.
    pub local: [bool; 2],
}

impl FloatAdds {
    /// None: each is a loop.
    pub const NONE: Self = Self { global: [false; 2], local: [false; 2] };
    /// Both types, in both memories.
    pub const ALL: Self = Self { global: [true; 2], local: [true; 2] };

    /// Whether there is an instruction for this float type, in local memory or else in global.
    pub fn has(self, ty: Type, is_local: bool) -> bool {
        (if is_local { self.local } else { self.global })[usize::from(ty == Type::F64)]
    }
}
