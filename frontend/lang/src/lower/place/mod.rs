//! Where data lives.

mod access;
mod elements;

use std::rc::Rc;
use std::sync::Arc;

use syclone_ir::{self as ir, Space};

use super::borrows::Borrow;
use super::builder::Scalar;
use super::choice::Choice;
use super::value::Value;
use super::{Flow, Lowering, MAX_PRIVATE_BYTES, gather};
use crate::data::{Tags, Type};

/// Data with more primitives than this is copied by loops, and never held in IR values.
pub(super) const MAX_LOOSE: usize = 32;

#[derive(Clone)]
pub(super) struct Place {
    pub ty: Type,
    root: Root,
    pub contents: Contents,
}

/// Storage may hold the copy that stands for a reference. Rust lets a reference be replaced while its
/// target is still borrowed.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Contents {
    Data,
    Unknown,
    /// It lies in a variable that can be given another reference.
    References,
}

#[derive(Clone)]
enum Root {
    /// One variable for each primitive, from this one on. The type has no array.
    Vars(usize),
    Bytes(Bytes),
    Chosen(Rc<Choice<Place>>),
    /// A copy, which is read and written, and its original, which is only written.
    Mirrored(Rc<[Place; 2]>),
    /// The tag of an enum that holds its discriminant. It is only read, as the enum is stored whole.
    Tag(Bytes, Arc<Tags>),
}

#[derive(Clone, Copy)]
struct Bytes {
    memory: ir::MemoryId,
    /// An index and its stride.
    index: Option<(Scalar, usize)>,
    offset: usize,
    /// What the address is known to be a multiple of, before the offset.
    align: usize,
    /// Whether each primitive has eight bytes, as parameters do.
    is_params: bool,
    /// Present in a slice of shared memory.
    borrow: Option<Borrow>,
}

impl Bytes {
    fn start(memory: ir::MemoryId, align: usize) -> Self {
        Self { memory, index: None, offset: 0, align, is_params: false, borrow: None }
    }

    /// From one `ty` to the next.
    fn stride(&self, ty: &Type) -> usize {
        if self.is_params { 8 * ty.leaves() } else { ty.bytes() }
    }
}

fn gcd(a: usize, b: usize) -> usize {
    if b == 0 { a } else { gcd(b, a % b) }
}

/// The largest power of two that divides both.
fn common_alignment(align: usize, bytes: usize) -> usize {
    1 << (align | bytes).trailing_zeros()
}

impl Place {
    fn new(ty: Type, root: Root) -> Self {
        Self { ty, root, contents: Contents::Data }
    }

    pub(super) fn at_start(ty: Type, memory: ir::MemoryId) -> Self {
        let bytes = Bytes::start(memory, ty.align());
        Self::new(ty, Root::Bytes(bytes))
    }

    pub(super) fn in_params(ty: Type, memory: ir::MemoryId, first: usize) -> Self {
        let bytes = Bytes { offset: 8 * first, is_params: true, ..Bytes::start(memory, 8) };
        Self::new(ty, Root::Bytes(bytes))
    }

    /// The memory that it starts, if it does.
    pub(super) fn whole_memory(&self) -> Option<ir::MemoryId> {
        match self.root {
            Root::Bytes(Bytes { memory, index: None, offset: 0, is_params: false, .. }) => {
                Some(memory)
            }
            _ => None,
        }
    }

    pub(super) fn chosen(choice: Choice<Self>) -> Self {
        let contents = choice.options.iter().map(|option| option.contents);
        let contents = contents.fold(Contents::Data, Ord::max);

        let ty = choice.options[0].ty.clone();
        Self { ty, root: Root::Chosen(Rc::new(choice)), contents }
    }

    pub(super) fn mirrored(copy: Self, original: Self) -> Self {
        let (ty, contents) = (original.ty.clone(), original.contents);
        Self::new(ty, Root::Mirrored(Rc::new([copy, original]))).holding(contents)
    }

    /// The same place in a memory, reached through a slice.
    pub(super) fn through(mut self, borrow: Borrow) -> Self {
        if let Root::Bytes(bytes) = &mut self.root {
            bytes.borrow = Some(borrow);
        }
        self
    }

    /// The array of `len` elements that starts with this one.
    pub(super) fn as_array(&self, len: usize) -> Self {
        let root = match &self.root {
            Root::Chosen(choice) => {
                let options = choice.options.iter().map(|option| option.as_array(len)).collect();
                return Self::chosen(Choice { selector: choice.selector, options });
            }
            Root::Mirrored(both) => {
                return Self::mirrored(both[0].as_array(len), both[1].as_array(len));
            }
            root => root.clone(),
        };
        Self::new(Type::Array(Arc::new(self.ty.clone()), len), root).holding(self.contents)
    }

    /// A place whose indices can reach this element, and each one after it. Its one index is `index`.
    pub(super) fn general_form(&self, index: Scalar) -> Option<Self> {
        let Root::Bytes(bytes) = self.root else { return None };
        let outer = bytes.index.map_or(0, |(_, stride)| stride);
        let unit = gcd(gcd(outer, bytes.offset), bytes.stride(&self.ty)).max(1);
        let align = common_alignment(bytes.align, unit);
        let root = Root::Bytes(Bytes { index: Some((index, unit)), offset: 0, align, ..bytes });
        Some(Self { root, ..self.clone() })
    }

    pub(super) fn holding(self, contents: Contents) -> Self {
        Self { contents, ..self }
    }

    /// The same storage, once nothing more is stored in it.
    pub(super) fn frozen(self) -> Self {
        self.holding(Contents::Data)
    }

    /// The one memory that it lies in.
    pub(super) fn memory(&self) -> Option<ir::MemoryId> {
        if let Root::Bytes(bytes) = self.root { Some(bytes.memory) } else { None }
    }

    /// The IR values in its address.
    pub(super) fn indices(&self) -> Vec<Scalar> {
        let mut indices = Vec::new();
        let _ = self.map_indices(&mut |index| {
            indices.push(index);
            Ok(index)
        });
        indices
    }

    pub(super) fn choice(&self) -> Option<&Choice<Self>> {
        if let Root::Chosen(choice) = &self.root { Some(choice) } else { None }
    }

    /// The same place, with `map` applied to each IR value in its address.
    pub(super) fn map_indices(&self, map: &mut dyn FnMut(Scalar) -> Flow<Scalar>) -> Flow<Self> {
        match self.root {
            Root::Bytes(bytes @ Bytes { index: Some((index, stride)), .. }) => {
                let root = Root::Bytes(Bytes { index: Some((map(index)?, stride)), ..bytes });
                Ok(Self { root, ..self.clone() })
            }
            Root::Chosen(ref choice) => {
                let selector = map(choice.selector)?;
                let options = choice.options.iter().map(|option| option.map_indices(map));
                Ok(Self::chosen(Choice { selector, options: gather(options)? }))
            }
            Root::Mirrored(ref both) => {
                Ok(Self::mirrored(both[0].map_indices(map)?, both[1].map_indices(map)?))
            }
            _ => Ok(self.clone()),
        }
    }

    /// The field or element at that position.
    pub(super) fn part(&self, at: usize) -> Self {
        let (ty, leaves, offset) = match &self.ty {
            Type::Array(element, _) => (&**element, at * element.leaves(), at * element.bytes()),
            record => {
                let (before, rest) = record.fields().split_at(at);
                (&rest[0].ty, before.iter().map(|field| field.ty.leaves()).sum(), rest[0].offset)
            }
        };
        let root = match self.root {
            Root::Vars(first) => Root::Vars(first + leaves),
            Root::Bytes(bytes)
                if let Some(tags) = self.ty.tags().filter(|_| at == 0 && !bytes.is_params) =>
            {
                Root::Tag(bytes, Arc::clone(tags))
            }
            Root::Tag(..) => unreachable!("a tag has no parts"),
            Root::Bytes(bytes) => {
                let offset = bytes.offset + if bytes.is_params { 8 * leaves } else { offset };
                Root::Bytes(Bytes { offset, ..bytes })
            }
            Root::Chosen(ref choice) => {
                let options = choice.options.iter().map(|option| option.part(at)).collect();
                return Self::chosen(Choice { selector: choice.selector, options });
            }
            Root::Mirrored(ref both) => return Self::mirrored(both[0].part(at), both[1].part(at)),
        };
        Self::new(ty.clone(), root).holding(self.contents)
    }

    pub(super) fn parts(&self) -> impl Iterator<Item = Self> {
        (0..self.ty.part_count()).map(|at| self.part(at))
    }
}

impl Lowering {
    /// Private storage. Its contents are unspecified.
    pub(super) fn allocate(&mut self, ty: Type) -> Flow<Place> {
        if ty.has_array() {
            return self.allocate_bytes(ty);
        }
        let first = self.ir.kernel.vars.len();
        ty.each_leaf(&mut |primitive| {
            self.ir.kernel.vars.push(primitive.ir);
        });
        Ok(Place::new(ty, Root::Vars(first)).holding(Contents::Unknown))
    }

    pub(super) fn allocate_bytes(&mut self, ty: Type) -> Flow<Place> {
        self.private_bytes = self.private_bytes.saturating_add(ty.bytes().max(ty.cells()));
        if self.private_bytes > MAX_PRIVATE_BYTES {
            let limit = MAX_PRIVATE_BYTES >> 10;
            return self.refuse(format_args!(
                "a work-item's arrays and their copies take more than {limit} KiB of private memory: use a buffer"
            ));
        }
        Ok(self.allocate_uncounted(ty))
    }

    /// Private memory that does not count towards the user's limit.
    pub(super) fn allocate_uncounted(&mut self, ty: Type) -> Place {
        let memory = self.ir.new_memory(Space::Private { bytes: ty.bytes() as u32 }, ty.align());
        Place::at_start(ty, memory).holding(Contents::Unknown)
    }

    /// Runs code that syclone adds to a kernel, with a limit on private memory of its own.
    pub(super) fn uncounted<T>(&mut self, inside: &mut dyn FnMut(&mut Self) -> Flow<T>) -> Flow<T> {
        let users = std::mem::take(&mut self.private_bytes);
        let result = inside(self);
        self.private_bytes = users;
        result
    }

    /// A private copy.
    pub(super) fn materialise(&mut self, value: &Value) -> Flow<Place> {
        let place = self.allocate(self.type_of(value)?)?;
        self.store(&place, value)?;
        Ok(place)
    }

    /// A constant. Arrays become tables, so that they can be indexed at run time.
    pub(super) fn constant(&mut self, ty: &Type, words: &[u64]) -> Value {
        if !ty.has_array() {
            let mut words = words.iter().copied();
            return self.assemble(ty, &mut |this, primitive| {
                this.ir.bits(primitive, words.next().unwrap_or(0))
            });
        }
        let table: Arc<[u8]> = ty.encode(words).into();
        if let Some(&(_, memory)) = self.ir.tables.iter().find(|(known, _)| *known == table) {
            return Value::Shared(Place::at_start(ty.clone(), memory));
        }
        let memory = self.ir.new_memory(Space::Constant(Arc::clone(&table)), 16);
        self.ir.tables.push((table, memory));
        Value::Shared(Place::at_start(ty.clone(), memory))
    }

    fn space(&self, place: &Place) -> Option<&Space> {
        match place.root {
            Root::Vars(_) | Root::Chosen(_) | Root::Mirrored(_) => None,
            Root::Bytes(bytes) | Root::Tag(bytes, _) => {
                Some(&self.ir.kernel.memories[bytes.memory].space)
            }
        }
    }

    /// Whether it is private storage that came after that many variables and memories.
    pub(super) fn is_allocated_since(&self, place: &Place, vars: usize, memories: usize) -> bool {
        match &place.root {
            Root::Vars(first) => *first >= vars && place.ty.leaves() > 0,
            Root::Bytes(bytes) | Root::Tag(bytes, _) => {
                bytes.memory.0 as usize >= memories
                    && self.ir.empty.iter().all(|empty| empty.memory() != Some(bytes.memory))
                    && matches!(self.space(place), Some(Space::Private { .. }))
            }
            Root::Chosen(choice) => {
                choice.options.iter().any(|it| self.is_allocated_since(it, vars, memories))
            }
            Root::Mirrored(both) => self.is_allocated_since(&both[0], vars, memories),
        }
    }

    /// Whether the native body reaches it through a guard. In a slice it has a real reference.
    pub(super) fn is_in_memory(&self, place: &Place) -> bool {
        match &place.root {
            Root::Chosen(choice) => choice.options.iter().any(|option| self.is_in_memory(option)),
            Root::Bytes(Bytes { borrow: Some(_), .. }) => false,
            _ => self.space(place).is_some_and(Space::is_argument),
        }
    }
}
