//! Accepts the loops that wait for a lock, and refuses any other wait for a work-item.

use syclone_ir::waits::{self, Wait};
use syclone_ir::{Space, Type};

use super::{Flow, Lowering, MemoryRole};

/// Reads the finished body.
pub(super) fn settle_waits(cx: &mut Lowering) -> Flow<()> {
    let waits = waits::find(&cx.ir.kernel);
    if let Some((signal, _)) = waits.iter().find(|(_, wait)| *wait == Wait::Signal) {
        let (_, site) = cx.loops.iter().find(|(label, _)| label == signal).expect("it is a loop");
        cx.site = site.clone();
        return cx.refuse(
            "this loop waits for another work-item, which may not start until this one has ended: \
             use a barrier or a second kernel. An item can wait only for a lock that it then releases",
        );
    }
    cx.ir.kernel.takes_locks = !waits.is_empty();
    if cx.ir.kernel.takes_locks && cx.ir.kernel.check_count() > 0 {
        let flag = cx.ir.new_memory(Space::Global { disjoint: false }, Type::I32.bytes() as usize);
        cx.roles.push((flag, MemoryRole::FailureFlag));
        let labels: Vec<_> = waits.into_iter().map(|(label, _)| label).collect();
        waits::abandon_locks_on_failure(&mut cx.ir.kernel, flag, &labels);
    }
    Ok(())
}
