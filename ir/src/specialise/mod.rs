//! Variants of a kernel that suit particular launches.
//!
//! A launch knows its ranges and its arrays' lengths, so interval analysis on those numbers proves
//! most bounds checks, and shows that indices fit in 32 bits. What is compiled in is only the
//! conclusions, so launches of other sizes mostly reach the same ones and share the code.
//!
//! A variant is a *shape* (group size, a small range, disjoint and aligned arguments, a few constant
//! parameters) and a set of *claims* about that shape's code. It serves each launch of that shape that upholds its claims.

mod analysis;
mod apply;
mod interval;
mod ranges;
mod shape;
mod shares;
mod vars;

use std::collections::VecDeque;
use std::sync::{Mutex, MutexGuard, PoisonError};

use self::ranges::Inputs;
use self::shape::{Shape, Shaped};
use crate::bits::Bits;
use crate::slice::slice;
use crate::visit::size;
use crate::{Block, Geometry, Handle, Instruction, Kernel, Op, Param, Space, passes, walk};

/// Launches of at most this many items, of a kernel without loops, are not worth a look.
const TINY_LAUNCH: u64 = 16;
/// The launches that tell which parameters keep changing, and the fewest whose answers are remembered.
const RECENT: usize = 16;
/// More are remembered for a longer kernel, since a search of so many is quicker than analysing one statement.
const REMEMBERED_PER_STATEMENT: usize = 8;
const MOST_REMEMBERED: usize = 4096;
/// After so many analyses, the parameters that keep changing are tried as unknowns.
const MISSES_BEFORE_WIDENING: u64 = 8;
/// The last variants are kept for shapes that many launches share.
const SHARED_VARIANTS: usize = 2;
/// A parameter that has had this many values is no longer taken for a constant.
const VALUES_PER_PIN: usize = 2;

/// What a [`Specialiser`] may do.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Options {
    /// Whether to compute indices in 32 bits where they fit.
    pub narrow_indices: bool,
    /// Whether checks stay where they are not proved. Without them, a kernel that would have
    /// failed has undefined behaviour.
    pub checks: bool,
    /// Whether even a tiny launch is worth a look, as a check that stays costs each launch a failure slot.
    pub tiny_launches: bool,
}

impl Default for Options {
    fn default() -> Self {
        Self { narrow_indices: true, checks: true, tiny_launches: false }
    }
}

/// Where a launch's first 64 arguments lie, with one bit for each.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Placement {
    /// It overlaps no other where either is written.
    pub disjoint: u64,
    /// It starts at a multiple of [`WIDEST_ACCESS`](crate::WIDEST_ACCESS).
    pub aligned: u64,
}

impl Placement {
    /// Those arguments are disjoint, and none is known to be aligned.
    pub const fn disjoint(disjoint: u64) -> Self {
        Self { disjoint, aligned: 0 }
    }
}

/// One of a [`Specialiser`]'s versions of its kernel.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Variant(u8);

impl Variant {
    /// The version that is right for every launch.
    pub const GENERAL: Self = Self(0);
    /// The most variants of one kernel.
    pub const LIMIT: usize = 8;

    /// A number below [`LIMIT`](Self::LIMIT).
    pub const fn index(self) -> usize {
        self.0 as usize
    }

    const fn special(position: usize) -> Self {
        Self(position as u8 + 1)
    }
}

/// Chooses and makes the variants of one kernel.
#[derive(Debug)]
pub struct Specialiser {
    general: Kernel,
    options: Options,
    /// Launches of up to this many items take the general variant.
    ignored_items: u64,
    /// How many answers are kept.
    remembered: usize,
    /// The parameters that the analysis reads. Others may change without a new analysis.
    decisive: Vec<Param>,
    pinnable: Vec<(Param, u64)>,
    /// The lengths of rows that a group shares out, which are worth pinning if each item gets a short, equal part.
    shared_lengths: Vec<Param>,
    /// The bits of the arguments in global memory.
    globals: u64,
    /// The bits of those that the code reaches at an offset, so that a wide access may serve.
    with_fields: u64,
    /// The bits of those that the general code writes.
    written: u64,
    state: Mutex<State>,
}

#[derive(Debug, Default)]
struct State {
    shapes: Vec<Shaped>,
    /// All but the general variant.
    variants: Vec<Special>,
    /// The latest first.
    answers: VecDeque<Answer>,
    /// The launches that no answer covered.
    misses: u64,
}

#[derive(Debug)]
struct Special {
    shape: usize,
    /// The claims that its code does not rely on.
    doubts: Bits,
}

#[derive(Debug)]
struct Answer {
    geometry: Geometry,
    placement: Placement,
    /// The parameters that it depends on.
    params: Vec<(Param, u64)>,
    variant: Variant,
}

impl Specialiser {
    /// Takes a verified kernel.
    pub fn new(mut kernel: Kernel, options: Options) -> Self {
        let ignored_items = if passes::may_optimise(&kernel) {
            passes::clean_up(&mut kernel);
            if options.tiny_launches || kernel.contains(Instruction::is_loop) {
                0
            } else {
                TINY_LAUNCH
            }
        } else {
            u64::MAX
        };
        let is_global =
            |&(_, id): &(_, _)| matches!(kernel.memories[id].space, Space::Global { .. });
        let uses = kernel.memory_uses();
        let is_written = |&(_, id): &(_, _)| uses[id].written;
        let mut has_fields = kernel.memories.table(false);
        walk(&kernel.body, &mut |statement| {
            if let Some((at, value)) = statement.instruction.access() {
                has_fields[at.memory] |= at.offset > 0 || at.stride > kernel.values[value].bytes();
            }
        });
        let has_fields = |&(_, id): &(_, _)| has_fields[id];
        Self {
            options,
            with_fields: shape::arguments(&kernel).filter(has_fields).map(|(bit, _)| bit).sum(),
            ignored_items,
            remembered: (REMEMBERED_PER_STATEMENT * size(&kernel.body))
                .clamp(RECENT, MOST_REMEMBERED),
            decisive: decisive_params(&kernel),
            pinnable: shape::worth_pinning(&kernel),
            shared_lengths: shares::lengths(&kernel),
            globals: shape::arguments(&kernel).filter(is_global).map(|(bit, _)| bit).sum(),
            written: shape::arguments(&kernel).filter(is_written).map(|(bit, _)| bit).sum(),
            state: Mutex::default(),
            general: kernel,
        }
    }

    /// A variant that is right for this launch.
    pub fn select(&self, geometry: &Geometry, scalars: &[u64], placement: Placement) -> Variant {
        if geometry.global.into_iter().fold(1, u64::saturating_mul) <= self.ignored_items {
            return Variant::GENERAL;
        }
        let placement = Placement {
            disjoint: placement.disjoint & self.globals,
            aligned: placement.aligned & self.globals & self.with_fields,
        };
        let mut state = self.state();
        let is_alike =
            |answer: &&Answer| (&answer.geometry, answer.placement) == (geometry, placement);
        let covers = |answer: &&Answer| {
            answer.params.iter().all(|&(param, bits)| scalars[param.index()] == bits)
        };
        if let Some(answer) = state.answers.iter().filter(is_alike).find(covers) {
            return answer.variant;
        }

        let params: Vec<_> =
            self.decisive.iter().map(|&param| (param, scalars[param.index()])).collect();
        let variant = self.choose(&mut state, &self.inputs(geometry, &params), placement);
        let mut answer = Answer { geometry: *geometry, placement, params, variant };
        state.misses += 1;
        if state.misses >= MISSES_BEFORE_WIDENING && state.misses.is_power_of_two() {
            // A seed or a step counter would otherwise cost an analysis on every launch.
            let mut steady = answer.params.clone();
            steady.retain(|pair| {
                state
                    .answers
                    .iter()
                    .take(RECENT)
                    .filter(is_alike)
                    .all(|other| other.params.contains(pair))
            });
            if let Some(variant) =
                self.as_good_as(&mut state, variant, &self.inputs(geometry, &steady))
            {
                answer = Answer { params: steady, variant, ..answer };
            }
        }
        let variant = answer.variant;
        state.answers.truncate(self.remembered - 1);
        state.answers.push_front(answer);
        variant
    }

    /// A bit for each argument that the kernel writes. No variant takes the contents of one for constant,
    /// so it may be called disjoint although another command can write it.
    pub fn written_arguments(&self) -> u64 {
        self.written
    }

    /// How many launches have been analysed, and not answered from memory.
    pub fn analyses(&self) -> u64 {
        self.state().misses
    }

    /// The code of a variant, ready for a back end.
    ///
    /// # Panics
    /// If another specialiser selected the variant.
    pub fn kernel(&self, variant: Variant) -> Kernel {
        let mut kernel = match variant.index().checked_sub(1) {
            None => self.general.clone(),
            Some(position) => {
                let state = self.state();
                let special = &state.variants[position];
                let mut kernel = state.shapes[special.shape].kernel.clone();
                apply::apply(&mut kernel, &special.doubts, self.options.narrow_indices);
                kernel
            }
        };
        if !self.options.checks {
            remove_checks(&mut kernel.body);
        }
        passes::optimise_finally(&mut kernel);
        passes::converge(&mut kernel);
        // The variant may have lost its last store to an argument.
        let uses = kernel.memory_uses();
        for (bit, id) in shape::arguments(&self.general) {
            if let Space::Global { disjoint } = &mut kernel.memories[id].space {
                *disjoint &= uses[id].written || self.written & bit == 0;
            }
        }
        kernel
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn inputs<'a>(&self, geometry: &'a Geometry, known: &[(Param, u64)]) -> Inputs<'a> {
        let mut params = self.general.params.table(None);
        known.iter().for_each(|&(param, bits)| params[param] = Some(bits));
        Inputs { geometry, params }
    }

    /// A variant for vaguer inputs than `variant` was chosen for, if nothing valuable is lost.
    fn as_good_as(
        &self,
        state: &mut State,
        variant: Variant,
        inputs: &Inputs<'_>,
    ) -> Option<Variant> {
        let Some(position) = variant.index().checked_sub(1) else { return Some(variant) };
        let special = &state.variants[position];
        let shaped = &state.shapes[special.shape];
        let is_pinned =
            shaped.shape.pins.iter().all(|&(param, bits)| inputs.params[param] == Some(bits));
        if !is_pinned || shaped.valuable_in(&shaped.doubts(inputs)?.difference(&special.doubts)) > 0
        {
            return None;
        }
        let shape = shaped.shape.clone();
        self.variant_of(state, shape, inputs, Variant::LIMIT - 1)
    }

    fn choose(&self, state: &mut State, inputs: &Inputs<'_>, placement: Placement) -> Variant {
        let fits = |extents: [u64; 3]| extents.iter().all(|&extent| u32::try_from(extent).is_ok());
        let group_size = inputs
            .geometry
            .local
            .filter(|&local| fits(local))
            .map(|local| local.map(|extent| extent as u32));
        let is_worth_it = |param: Param, bits: u64| {
            let items = inputs.geometry.local.map_or(1, |local| local[0].max(1));
            self.pinnable.iter().any(|&(it, limit)| it == param && bits <= limit)
                || self.shared_lengths.contains(&param)
                    && bits.is_multiple_of(items)
                    && bits / items <= shape::SHORT_COUNT
        };
        let pins = inputs.params.iter().filter_map(|(param, &bits)| {
            bits.filter(|&bits| is_worth_it(param, bits) && state.may_pin(param, bits))
                .map(|bits| (param, bits))
        });
        let has_small_range = self.options.narrow_indices
            && inputs.geometry.global.iter().all(|&extent| extent <= Kernel::SMALL_RANGE);
        let exact = Shape { placement, group_size, has_small_range, pins: pins.collect() };
        let shared = Shape { placement, has_small_range, ..Shape::default() };
        let most = Variant::LIMIT - 1;
        self.variant_of(state, exact, inputs, most - SHARED_VARIANTS)
            .or_else(|| self.variant_of(state, shared, inputs, most))
            .unwrap_or(Variant::GENERAL)
    }

    /// The best variant of a shape for a launch, which is a new one only while there are under `most`.
    fn variant_of(
        &self,
        state: &mut State,
        shape: Shape,
        inputs: &Inputs<'_>,
        most: usize,
    ) -> Option<Variant> {
        let has_room = state.variants.len() < most;
        let position = match state.shapes.iter().position(|shaped| shaped.shape == shape) {
            Some(position) => position,
            None if has_room && state.shapes.len() < most => {
                state.shapes.push(Shaped::new(&self.general, shape, self.options.narrow_indices));
                state.shapes.len() - 1
            }
            None => return None,
        };
        let shaped = &state.shapes[position];
        let mut doubts = shaped.doubts(inputs)?;
        let siblings =
            || state.variants.iter().enumerate().filter(|(_, special)| special.shape == position);
        let forgone = |special: &Special| shaped.valuable_in(&special.doubts.difference(&doubts));
        let valid = siblings().filter(|(_, special)| doubts.is_subset(&special.doubts));
        match valid.map(|(index, special)| (forgone(special), index)).min() {
            Some((forgone, index)) if forgone == 0 || !has_room => {
                return Some(Variant::special(index));
            }
            _ if !has_room => return None,
            _ => {}
        }
        // A lesser claim that has failed once is given up, so that variants soon stop multiplying.
        siblings()
            .for_each(|(_, special)| doubts.union(&special.doubts.difference(&shaped.valuable)));
        state.variants.push(Special { shape: position, doubts });
        Some(Variant::special(state.variants.len() - 1))
    }
}

impl State {
    fn may_pin(&self, param: Param, bits: u64) -> bool {
        let pins = self.shapes.iter().flat_map(|shaped| &shaped.shape.pins);
        let mut values: Vec<_> = pins.filter(|pin| pin.0 == param).map(|pin| pin.1).collect();
        values.sort();
        values.dedup();
        values.contains(&bits) || values.len() < VALUES_PER_PIN
    }
}

/// The integer parameters that decide a check, a branch, a count, an address or a division.
fn decisive_params(kernel: &Kernel) -> Vec<Param> {
    let decides = slice(kernel, |instruction, roots| match *instruction {
        Instruction::Check { condition, .. } | Instruction::If { condition, .. } => {
            roots.push(condition)
        }
        Instruction::For { count, .. } => roots.push(count),
        Instruction::Let(_, Op::Binary(op, a, b)) if op.is_division() => roots.extend([a, b]),
        _ => roots.extend(instruction.address().map(|at| at.index)),
    });
    let mut params = Vec::new();
    walk(&kernel.body, &mut |statement| match statement.instruction {
        Instruction::Let(value, Op::Param(param))
            if decides[value] && kernel.params[param].is_int() =>
        {
            params.push(param)
        }
        _ => {}
    });
    params
}

fn remove_checks(block: &mut Block) {
    block.retain(|statement| !matches!(statement.instruction, Instruction::Check { .. }));
    block
        .iter_mut()
        .flat_map(|statement| statement.instruction.blocks_mut())
        .for_each(remove_checks);
}
