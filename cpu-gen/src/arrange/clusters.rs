//! Brings an item's loads of neighbouring bytes side by side and gives them one index, and likewise its stores.

use std::{mem, slice};

use rustc_hash::FxHashMap;
use syclone_ir::{Address, Block, Instruction, Kernel, Space, Statement, walk};

use super::sums::{Reach, Sums};
use crate::slopes::Slopes;

/// The accesses of a cluster start within this many bytes of its first.
const NEAR_BYTES: i64 = 64;
/// They lie within this many statements of it, which keeps the time linear.
const NEAR_STATEMENTS: usize = 400;

pub fn cluster_accesses(kernel: &mut Kernel) {
    let (sums, slopes) = (Sums::of(kernel), Slopes::of(kernel));
    let mut body = mem::take(&mut kernel.body);
    Clusterer { kernel, sums, slopes }.block(&mut body);
    kernel.body = body;
}

struct Clusterer<'a> {
    kernel: &'a Kernel,
    sums: Sums,
    slopes: Slopes,
}

/// An access that could join a cluster, and the address that it would then have.
struct Member {
    position: usize,
    reach: Reach,
    address: Address,
}

/// What a statement means for accesses that would move across it.
#[derive(Default)]
struct Obstacle {
    /// It orders memory.
    is_wall: bool,
    /// What follows it may not run.
    may_leave: bool,
    loads: Vec<Reach>,
    stores: Vec<Reach>,
}

impl Clusterer<'_> {
    fn block(&self, block: &mut Block) {
        for statement in block.iter_mut() {
            statement.instruction.blocks_mut().for_each(|inner| self.block(inner));
        }
        self.gather(block, false);
        self.gather(block, true);
    }

    /// Clusters the block's own stores, or its loads.
    fn gather(&self, block: &mut Block, stores: bool) {
        let mut alike = FxHashMap::<_, Vec<_>>::default();
        for (position, Statement { instruction, .. }) in block.iter().enumerate() {
            if let Some(&address) = instruction.address()
                && matches!(instruction, Instruction::Store(..)) == stores
                && !matches!(self.kernel.memories[address.memory].space, Space::Private { .. })
                && let Some(reach) = self.sums.reach(instruction)
            {
                let key = (reach.memory, reach.terms.clone());
                alike.entry(key).or_default().push(Member { position, reach, address });
            }
        }
        let mut lists: Vec<_> = alike.into_values().filter(|list| list.len() > 1).collect();
        if lists.is_empty() {
            return;
        }
        lists.sort_by_key(|list| list[0].position);
        // Each statement goes to the place of its cluster, and there after the clusters found before it.
        let mut places: Vec<_> = (0..block.len()).map(|position| (position, None)).collect();
        for list in lists {
            for (number, first) in list.iter().enumerate() {
                if places[first.position].1.is_some() {
                    continue;
                }
                let near = list[number..].iter();
                let near = near.take_while(|next| next.position - first.position < NEAR_STATEMENTS);
                let free = near.filter(|next| places[next.position].1.is_none());
                let members: Vec<_> = free.filter_map(|next| self.beside(first, next)).collect();
                let (count, place) = if stores {
                    self.sink_stores(block, &members)
                } else {
                    self.place_loads(block, &members)
                };
                for member in &members[..count] {
                    places[member.position] = (place, Some(first.position));
                    let address = block[member.position].instruction.address_mut();
                    *address.expect("a member is an access") = member.address;
                }
            }
        }
        let mut placed: Vec<_> = places.into_iter().zip(mem::take(block)).collect();
        placed.sort_by_key(|(place, _)| *place);
        block.extend(placed.into_iter().map(|(_, statement)| statement));
    }

    /// `next` with the index of `first`, if a cluster of both could gain anything.
    fn beside(&self, first: &Member, next: &Member) -> Option<Member> {
        let distance = next.reach.bytes.start - first.reach.bytes.start;
        let is_field = next.address.index == first.address.index
            && distance.abs() < first.address.stride.into();
        let is_wanted = is_field || self.slopes.is_scattered(&first.address);
        let offset = u32::try_from(i64::from(first.address.offset) + distance).ok()?;
        (is_wanted && distance.abs() < NEAR_BYTES).then(|| Member {
            address: Address { offset, ..first.address },
            reach: next.reach.clone(),
            position: next.position,
        })
    }

    fn obstacle(&self, statement: &Statement) -> Obstacle {
        let mut obstacle = Obstacle::default();
        walk(slice::from_ref(statement), &mut |Statement { instruction, .. }| match instruction {
            Instruction::Check { .. } | Instruction::Break(_) => obstacle.may_leave = true,
            Instruction::Store(..) => obstacle.stores.extend(self.sums.reach(instruction)),
            Instruction::Call { .. } => {}
            _ if super::is_plain(instruction) => {
                obstacle.loads.extend(self.sums.reach(instruction))
            }
            _ => obstacle.is_wall = true,
        });
        obstacle
    }

    fn meets(&self, accesses: &[Reach], member: &Member) -> bool {
        accesses.iter().any(|access| self.sums.may_meet(access, &member.reach))
    }

    /// How many of the loads can run together, and the statement after which they do. The first ones wait for
    /// the checks of later ones while nothing uses them, and the later ones run early past what cannot fail.
    fn place_loads(&self, block: &Block, members: &[Member]) -> (usize, usize) {
        let (mut place, mut is_fixed, mut stores) = (members[0].position, false, Vec::new());
        for count in 1..members.len() {
            let (joined, next, mut later) = (&members[..count], &members[count], place);
            let is_loaded = |value| {
                joined.iter().any(|load| block[load.position].instruction.results() == [value])
            };
            for position in joined[count - 1].position + 1..next.position {
                let mut obstacle = self.obstacle(&block[position]);
                walk(&block[position..=position], &mut |statement| {
                    statement.instruction.operands(|value| is_fixed = is_fixed || is_loaded(value));
                });
                is_fixed |= !obstacle.stores.is_empty();
                stores.append(&mut obstacle.stores);
                if obstacle.is_wall || obstacle.may_leave && is_fixed {
                    return (count, place);
                } else if obstacle.may_leave {
                    later = position;
                }
            }
            if self.meets(&stores, next) {
                return (count, place);
            }
            place = later;
        }
        (members.len(), place)
    }

    /// How many of the stores can wait for the last of them, and where that is.
    fn sink_stores(&self, block: &Block, members: &[Member]) -> (usize, usize) {
        let stops = |&count: &usize| {
            let (joined, next) = (&members[..count], &members[count]);
            // This includes the next store, which must not overwrite another.
            block[joined[count - 1].position + 1..=next.position].iter().any(|statement| {
                let Obstacle { is_wall, may_leave, loads, stores } = self.obstacle(statement);
                let meets = |store| self.meets(&loads, store) || self.meets(&stores, store);
                is_wall || may_leave || joined.iter().any(meets)
            })
        };
        let count = (1..members.len()).find(stops).unwrap_or(members.len());
        (count, members[count - 1].position)
    }
}
