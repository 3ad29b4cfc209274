//! The rule for barriers. Khronos's layer cannot see what a kernel reaches by address, so here every command
//! is taken to read and write all memory.
//!
//! Between a command and each later one on its queue there must be one barrier that waits for the first's stage and
//! writes, and holds back the second's stage, reads and writes. The host counts as a command when a semaphore tells it
//! that a submission has ended.

use ash::vk::{AccessFlags as Access, PipelineStageFlags as Stage};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum User {
    Kernel,
    Transfer,
    Host,
}

/// One side of a barrier.
#[derive(Clone, Copy, Debug)]
pub struct Side(pub Stage, pub Access);

#[derive(Clone, Copy, Debug)]
pub enum Step {
    Use(User),
    Barrier { before: Side, after: Side },
}

impl Side {
    /// Whether it has the user's stage and writes, and whether it has its reads.
    fn covers(self, user: User) -> (bool, bool) {
        let (stages, reads, writes) = match user {
            User::Kernel => (
                Stage::COMPUTE_SHADER | Stage::ALL_COMMANDS,
                Access::SHADER_READ,
                Access::SHADER_WRITE,
            ),
            User::Transfer => (
                Stage::TRANSFER | Stage::ALL_COMMANDS,
                Access::TRANSFER_READ,
                Access::TRANSFER_WRITE,
            ),
            User::Host => (Stage::HOST, Access::HOST_READ, Access::HOST_WRITE),
        };
        let writes = self.0.intersects(stages) && self.1.intersects(writes | Access::MEMORY_WRITE);
        (writes, self.1.intersects(reads | Access::MEMORY_READ))
    }
}

/// The pairs of an earlier user and a later one that no barrier has parted yet, on one queue.
#[derive(Default)]
pub struct Hazards(Vec<(User, User)>);

impl Hazards {
    /// An error is the pair between which a barrier is missing.
    pub fn step(&mut self, step: Step) -> Result<(), (User, User)> {
        match step {
            Step::Barrier { before, after } => self.0.retain(|&(earlier, later)| {
                !(before.covers(earlier).0 && after.covers(later) == (true, true))
            }),
            Step::Use(user) => {
                if let Some(&pair) = self.0.iter().find(|&&(_, later)| later == user) {
                    return Err(pair);
                }
                // A submission itself shows the device what the host has written.
                if user != User::Host {
                    self.0.retain(|&(earlier, _)| earlier != user);
                    self.0.extend(
                        [User::Kernel, User::Transfer, User::Host].map(|later| (user, later)),
                    );
                }
            }
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use User::*;

    fn judge(first: User, barriers: &[(Side, Side)], second: User) -> bool {
        let barriers = barriers.iter().map(|&(before, after)| Step::Barrier { before, after });
        let mut steps = [Step::Use(first)].into_iter().chain(barriers).chain([Step::Use(second)]);
        let mut hazards = Hazards::default();
        steps.try_for_each(|step| hazards.step(step)).is_ok()
    }

    #[test]
    fn a_barrier_counts_only_with_each_stage_and_access() {
        let written = Side(Stage::COMPUTE_SHADER, Access::SHADER_WRITE);
        let copied = Side(Stage::TRANSFER, Access::TRANSFER_READ | Access::TRANSFER_WRITE);
        let all = Side(Stage::ALL_COMMANDS, Access::MEMORY_READ | Access::MEMORY_WRITE);
        assert!(judge(Kernel, &[(written, copied)], Transfer));
        assert!(judge(Transfer, &[(all, all)], Kernel));
        assert!(judge(Kernel, &[(all, Side(Stage::HOST, all.1))], Host));

        assert!(!judge(Kernel, &[], Kernel));
        assert!(!judge(Kernel, &[(written, copied)], Kernel));
        assert!(!judge(Transfer, &[(written, copied)], Transfer));
        assert!(!judge(Kernel, &[(Side(written.0, Access::SHADER_READ), copied)], Transfer));
        assert!(!judge(Kernel, &[(written, Side(copied.0, Access::TRANSFER_WRITE))], Transfer));
        assert!(!judge(Kernel, &[(written, Side(copied.0, Access::TRANSFER_READ))], Transfer));
        assert!(!judge(Kernel, &[(all, all)], Host));
    }
}
