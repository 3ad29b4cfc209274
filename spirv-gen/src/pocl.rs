//! Steers PoCL away from a part of its compiler that gets barriers wrong.
//!
//! PoCL 7.1 has two ways to turn a work-group into loops. The default repeats loads on the far side
//! of a barrier, and loses items at conditional ones: results are wrong, or written out of bounds,
//! with no error. The other way, continuation-based synchronisation, has neither fault. PoCL picks
//! it by an environment variable, which a library must not set, or for a kernel that has a barrier
//! in a loop with two exits. So a kernel with barriers opens with such a loop, and leaves it at once.

use syclone_ir::Type;

use crate::module::Module;
use crate::spec::{MemoryAccess, Op};

/// It is called in the entry block, which the whole group reaches.
pub(crate) fn select_continuations(module: &mut Module) {
    let zero = module.int(Type::I32, 0);
    let flag = module.private(4, 4);
    let flag = module.cast(flag, Type::I32);
    module.store(flag, Type::I32, zero);
    let [first, second, done] = [(); 3].map(|()| module.id());
    module.effect(Op::Branch, &[first]);
    for (block, next) in [(first, second), (second, first)] {
        module.block(block);
        module.barrier();
        // Volatile, or the optimiser would see that the loop never repeats.
        let seen = module.load(flag, Type::I32, MemoryAccess::Volatile);
        let leaves = module.op(Op::IEqual, Type::Bool, [seen, zero]);
        module.effect(Op::BranchConditional, &[leaves, done, next]);
    }
    module.block(done);
}
