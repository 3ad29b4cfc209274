//! How a launch reaches a shader: sizes as specialisation constants, and all else as 64-bit words.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::Arc;

use syclone_ir::gpu::{Binding, Layout, Lowered, Parameter, Piece, Source, shader};
use syclone_ir::{MemoryId, Space, WIDEST_ACCESS};

use super::Target;

/// The specialisation constants before this one are the group's size.
pub(super) const FIRST_LENGTH: u32 = 3;

/// What a back end needs to launch a shader.
#[derive(Clone, Debug)]
pub struct Interface {
    /// The name of the entry point.
    pub entry: String,
    /// The arguments, and the plan of a launch.
    pub layout: Layout,
    /// The kernel's constant tables. If there are any, [`words`](Self::words) needs the address of a copy, which is
    /// aligned to 16 bytes.
    pub tables: Vec<u8>,
    /// If present, the pipeline must have full sub-groups of this size.
    pub sub_group_size: Option<u32>,
    pub(super) table_offsets: HashMap<Arc<[u8]>, u64>,
    pub(super) locals: Vec<Local>,
    /// Whether the word of each global memory's address has one of its size after it.
    pub(super) has_sizes: bool,
    /// Whether each of the layout's parameters is a word, as all but local memories are.
    is_word: Vec<bool>,
    overflow: Option<usize>,
}

/// A local memory whose length a launch gives.
#[derive(Clone, Copy, Debug)]
pub(super) struct Local {
    pub(super) memory: MemoryId,
    argument: usize,
    element_bytes: usize,
}

impl Interface {
    pub(super) fn of(
        Lowered { kernel, layout, sub_group_size, .. }: &Lowered,
        target: &Target,
    ) -> Self {
        let (mut tables, mut table_offsets) = (Vec::new(), HashMap::new());
        for memory in kernel.all_memories() {
            let Space::Constant(bytes) = &memory.space else { continue };
            table_offsets.entry(Arc::clone(bytes)).or_insert_with(|| {
                let offset = tables.len();
                tables.extend_from_slice(bytes);
                tables.resize(tables.len().max(1).next_multiple_of(WIDEST_ACCESS as usize), 0);
                offset as u64
            });
        }
        let elements = shader::element_types(kernel);
        let locals = elements.iter().filter_map(|(memory, &element)| {
            let Source::Argument(argument) = layout.source_of(memory)? else { return None };
            Some(Local { memory, argument, element_bytes: element?.bytes() as usize })
        });
        let is_word = Vec::from_iter(layout.parameters().iter().map(|parameter| {
            !matches!(*parameter, Parameter::Memory(id) if kernel.memories[id].space == Space::Local)
        }));
        let mut interface = Self {
            entry: kernel.name.clone(),
            layout: layout.clone(),
            tables,
            sub_group_size: *sub_group_size,
            table_offsets,
            locals: locals.collect(),
            has_sizes: target.quirks.loads_for_absent_items,
            is_word,
            overflow: None,
        };
        let room = target.push_constant_bytes as usize / 8;
        interface.overflow = (interface.word_count() > room).then_some(room - 1);
        interface
    }

    /// The parameters that have words, in their order. The word of the tables follows theirs.
    pub(super) fn parameters(&self) -> impl Iterator<Item = Parameter> {
        let parameters = self.layout.parameters().iter().zip(&self.is_word);
        parameters.filter_map(|(&parameter, &is_word)| is_word.then_some(parameter))
    }

    /// How many [`words`](Self::words) there are.
    pub fn word_count(&self) -> usize {
        let has_size = |parameter| self.has_sizes && matches!(parameter, Parameter::Memory(_));
        let words = self.parameters().map(|parameter| 1 + usize::from(has_size(parameter)));
        words.sum::<usize>() + usize::from(!self.tables.is_empty())
    }

    /// Where push constants cannot hold all words, how many of the first they do hold. One more then follows those:
    /// the address of the rest, which is aligned to eight bytes.
    pub fn overflow(&self) -> Option<usize> {
        self.overflow
    }

    /// The specialisation constants, whose ids count from zero. `local_bytes` gives the size of the launch's
    /// argument at a position.
    pub fn constants(
        &self,
        group_size: [u64; 3],
        local_bytes: impl Fn(usize) -> usize,
    ) -> impl Iterator<Item = u32> {
        let length = move |local: &Local| local_bytes(local.argument).div_ceil(local.element_bytes);
        // SPIR-V has no empty arrays.
        let lengths = self.locals.iter().map(move |local| length(local).max(1) as u32);
        group_size.into_iter().map(|extent| extent as u32).chain(lengths)
    }

    /// The arguments of one piece of a launch with these scalars. `locate` gives the addresses of a global
    /// memory, of which the first must be mapped even if there are none.
    #[inline]
    pub fn words(
        &self,
        scalars: &[u64],
        piece: &Piece,
        tables: u64,
        mut locate: impl FnMut(Source) -> Range<u64>,
    ) -> impl Iterator<Item = u64> {
        let bindings = self.layout.bindings(scalars, piece).zip(&self.is_word);
        let words = bindings.filter(|(_, is_word)| **is_word).flat_map(move |(binding, _)| {
            let (first, size) = match binding {
                Binding::Memory(source) => {
                    let Range { start, end } = locate(source);
                    (start, self.has_sizes.then_some(end - start))
                }
                Binding::Scalar(constant) => (constant.bits(), None),
                Binding::ByteOffset(_) => unreachable!("an address holds its offset"),
            };
            std::iter::once(first).chain(size)
        });
        words.chain((!self.tables.is_empty()).then_some(tables))
    }
}
