//! Where data lives, and how it is loaded and stored.

use std::rc::Rc;
use std::sync::Arc;

use syclone_ir::debug::DebugLevel;
use syclone_ir::{self as ir, BinaryOp, Conversion, Handle, Instruction, Op, Space};

use super::borrows::Borrow;
use super::builder::Scalar;
use super::choice::Choice;
use super::in_place::Transfer;
use super::value::{Memory, Value};
use super::{Flow, Lowering, MAX_PRIVATE_BYTES, gather, stored_enum};
use crate::data::{Primitive, Tags, Type};

/// Data with more primitives than this is copied by loops, and never held in IR values.
pub(super) const MAX_LOOSE: usize = 32;

#[derive(Clone)]
pub(super) struct Place {
    pub ty: Type,
    root: Root,
    pub contents: Contents,
    /// Whether it is reached by borrowing a `&mut` to it, which Rust may have coerced to a `&`.
    pub is_twice_removed: bool,
}

/// Storage may hold the copy that stands for a reference. Rust lets a reference be replaced while its
/// target is still borrowed.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Contents {
    Data,
    Unknown,
    /// It lies in a variable whose type has a `&`.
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
        Self { ty, root, contents: Contents::Data, is_twice_removed: false }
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
        let is_twice_removed = choice.options.iter().any(|option| option.is_twice_removed);
        let ty = choice.options[0].ty.clone();
        Self { ty, root: Root::Chosen(Rc::new(choice)), contents, is_twice_removed }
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

    /// A place whose indices can reach this element, and each one after it. They are all `index`.
    pub(super) fn general_form(&self, index: Scalar) -> Option<Self> {
        if let Some(Choice { selector, options }) = self.choice() {
            let options = options.iter().map(|option| option.general_form(index));
            return Some(Self::chosen(Choice {
                selector: *selector,
                options: options.collect::<Option<_>>()?,
            }));
        }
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

    /// Whether the native body reaches it through a guard. In a slice it has a real reference.
    pub(super) fn is_in_memory(&self, place: &Place) -> bool {
        match &place.root {
            Root::Chosen(choice) => choice.options.iter().any(|option| self.is_in_memory(option)),
            Root::Bytes(Bytes { borrow: Some(_), .. }) => false,
            _ => self.space(place).is_some_and(Space::is_argument),
        }
    }

    /// The element of an array, with no check.
    pub(super) fn element(&mut self, array: &Place, index: Scalar) -> Flow<Place> {
        let Type::Array(_, len) = array.ty else { return self.unsupported("indexing this") };
        self.advance(&array.part(0), index, Some(len as u64))
    }

    /// The element that lies `index` after `first`, of `len` if that is a constant.
    pub(super) fn advance(
        &mut self,
        first: &Place,
        index: Scalar,
        len: Option<u64>,
    ) -> Flow<Place> {
        let bytes = match &first.root {
            Root::Chosen(choice) => {
                let options = choice.options.iter().map(|option| self.advance(option, index, len));
                return Ok(Place::chosen(Choice {
                    selector: choice.selector,
                    options: gather(options)?,
                }));
            }
            Root::Mirrored(both) => {
                let copy = self.advance(&both[0], index, len)?;
                return Ok(Place::mirrored(copy, self.advance(&both[1], index, len)?));
            }
            Root::Vars(_) | Root::Tag(..) => return self.unsupported("indexing this"),
            // An item has one element of a fused temporary, whatever the index.
            Root::Bytes(bytes)
                if bytes.borrow.is_some() && self.fusion.is_variable(bytes.memory) =>
            {
                return Ok(first.clone());
            }
            Root::Bytes(bytes) => *bytes,
        };
        let stride = bytes.stride(&first.ty);
        // An offset has 32 bits, and must lie within a private array even in code that never runs.
        let is_near = |at: u64| match bytes.borrow {
            Some(_) => u128::from(at) * (stride as u128) + (bytes.offset as u128) < 1 << 20,
            None => at == 0 || Some(at) < len,
        };
        let bytes = if let Some(at) = self.ir.known(index).filter(|&at| is_near(at)) {
            Bytes { offset: bytes.offset + at as usize * stride, ..bytes }
        } else {
            let index = match bytes.index {
                None => (index, stride),
                Some((outer, outer_stride)) => {
                    let unit = gcd(outer_stride, stride).max(1);
                    let scale = self.ir.usize(outer_stride / unit);
                    let inner = self.ir.with(BinaryOp::Mul, index, (stride / unit) as i64);
                    (self.ir.scale_add(outer, scale, inner), unit)
                }
            };
            Bytes { index: Some(index), align: common_alignment(bytes.align, stride), ..bytes }
        };
        Ok(Place::new(first.ty.clone(), Root::Bytes(bytes)).holding(first.contents))
    }

    /// Appends the indices that make a [general form](Place::general_form) name `place`, if any do.
    pub(super) fn indices_in(
        &mut self,
        form: &Place,
        place: &Place,
        indices: &mut Vec<Scalar>,
    ) -> Option<()> {
        if let (Some(form), Some(own)) = (form.choice(), place.choice()) {
            indices.push(own.selector);
            let mut pairs = form.options.iter().zip(&own.options);
            pairs.try_for_each(|(form, own)| self.indices_in(form, own, indices))?;
            return (form.options.len() == own.options.len()).then_some(());
        }
        let (Root::Bytes(form), Root::Bytes(own)) = (&form.root, &place.root) else { return None };
        let ((zero, unit), offset) = (form.index?, own.offset);
        let (index, stride) = own.index.unwrap_or((zero, 0));
        let is_covered = match (form.borrow, own.borrow) {
            (Some(first), Some(later)) => first.covers(later),
            (first, later) => first == later,
        };
        let fits = (stride % unit, offset % unit) == (0, 0)
            && common_alignment(own.align, offset) >= form.align;
        (form.memory == own.memory && is_covered && fits).then(|| {
            let (scale, rest) = (self.ir.usize(stride / unit), self.ir.usize(offset / unit));
            indices.push(self.ir.scale_add(index, scale, rest));
        })
    }

    /// The element of a memory, after a check of each index.
    pub(super) fn memory_element(&mut self, memory: &Memory, index: &[Scalar]) -> Place {
        for (index, len) in index.iter().zip(&memory.shape) {
            self.check_index(*index, *len);
        }
        self.unchecked_element(memory, index)
    }

    pub(super) fn unchecked_element(&mut self, memory: &Memory, index: &[Scalar]) -> Place {
        if self.fusion.is_variable(memory.id) {
            return Place::at_start(memory.element.clone(), memory.id);
        }
        let last = index[index.len() - 1];
        let linear = index
            .iter()
            .zip(&memory.pitches)
            .fold(last, |sum, (index, pitch)| self.ir.scale_add(*index, *pitch, sum));
        let (ty, index) = (memory.element.clone(), Some((linear, memory.element.bytes())));
        let bytes = Bytes { index, ..Bytes::start(memory.id, ty.align()) };
        Place::new(ty, Root::Bytes(bytes))
    }

    /// The address of a primitive in memory.
    pub(super) fn address(&mut self, place: &Place) -> Flow<ir::Address> {
        match place.root {
            Root::Bytes(bytes) => {
                self.note_access(bytes.memory, bytes.borrow, true)?;
                Ok(self.address_of(bytes, 0))
            }
            _ => self.unsupported("an atomic operation on a local variable"),
        }
    }

    fn address_of(&mut self, bytes: Bytes, extra: usize) -> ir::Address {
        let (index, stride) = bytes.index.unwrap_or_else(|| (self.ir.usize(0), bytes.align));
        let offset = (bytes.offset + extra) as u32;
        ir::Address { memory: bytes.memory, index: index.value, stride: stride as u32, offset }
    }

    /// A field of a packed struct is moved in pieces of its true alignment.
    fn piece(bytes: Bytes, ty: ir::Type) -> Option<Primitive> {
        let align = common_alignment(bytes.align, bytes.offset);
        let pieces = [ir::Type::I8, ir::Type::I16, ir::Type::I32];
        let piece = pieces.into_iter().find(|piece| piece.bytes() as usize == align);
        piece.filter(|piece| piece.bytes() < ty.bytes()).map(Primitive::unsigned)
    }

    fn load_primitive(&mut self, bytes: Bytes, ty: Primitive) -> Scalar {
        let stored = Primitive { ir: ty.stored(), ..ty };
        let Some(piece) = Self::piece(bytes, stored.ir) else {
            let address = self.address_of(bytes, 0);
            let loaded = self.ir.define(stored, Op::Load(address));
            return self.ir.unpack(loaded, ty);
        };
        let whole = ty.as_bits();
        let mut bits = self.ir.bits(whole, 0);
        for offset in (0..ty.ir.bytes()).step_by(piece.ir.bytes() as usize) {
            let address = self.address_of(bytes, offset as usize);
            let part = self.ir.define(piece, Op::Load(address));
            let part = self.ir.convert(Conversion::ZeroExtend, part, whole);
            let part = self.ir.with(BinaryOp::Shl, part, 8 * i64::from(offset));
            bits = self.ir.or(bits, part);
        }
        if ty.ir.is_float() { self.ir.reinterpret(bits) } else { bits.signed(ty.signed) }
    }

    fn store_primitive(&mut self, bytes: Bytes, scalar: Scalar) {
        let stored = self.ir.pack(scalar);
        let Some(piece) = Self::piece(bytes, stored.ty.ir) else {
            let address = self.address_of(bytes, 0);
            return self.ir.push(Instruction::Store(address, stored.value));
        };
        let bits = if stored.ty.ir.is_float() { self.ir.reinterpret(stored) } else { stored };
        for offset in (0..bits.ty.ir.bytes()).step_by(piece.ir.bytes() as usize) {
            let part = self.ir.with(BinaryOp::UShr, bits, 8 * i64::from(offset));
            let (part, address) = (
                self.ir.convert(Conversion::Truncate, part, piece),
                self.address_of(bytes, offset as usize),
            );
            self.ir.push(Instruction::Store(address, part.value));
        }
    }

    /// A copy of its contents.
    pub(super) fn load(&mut self, place: &Place) -> Flow<Value> {
        Ok(match (&place.ty, place.root.clone()) {
            (_, Root::Chosen(choice)) => self.with_chosen(&choice, &mut Self::load)?,
            (_, Root::Mirrored(both)) => self.load(&both[0])?,
            (_, Root::Tag(bytes, tags)) => {
                let discriminant =
                    self.scalar_at(&Place::new(Type::Primitive(tags.ty), Root::Bytes(bytes)))?;
                stored_enum::tag_of(self, &tags, discriminant).into()
            }
            (Type::Primitive(ty), Root::Vars(var)) => {
                self.ir.define(*ty, Op::Get(ir::Var::new(var))).into()
            }
            (Type::Primitive(ty), Root::Bytes(bytes)) => {
                self.note_access(bytes.memory, bytes.borrow, false)?;
                self.load_primitive(bytes, *ty).into()
            }
            (ty, _) if ty.has_array() && self.space(place).is_some_and(Space::is_read_only) => {
                Value::Shared(place.clone())
            }
            (ty, _) if ty.has_array() && ty.cells() > MAX_LOOSE => {
                Value::Shared(self.materialise(&Value::Shared(place.clone()))?)
            }
            (ty, _) => {
                Value::Compound(ty.clone(), gather(place.parts().map(|part| self.load(&part)))?)
            }
        })
    }

    pub(super) fn store(&mut self, place: &Place, value: &Value) -> Flow<()> {
        let Some(transfer) = self.transfer(place, value) else { return self.write(place, value) };
        let (body, _) = self.nested(&mut |this| this.write(place, value))?;
        let label = self.ir.new_label();
        self.ir.push(Instruction::Scope { label, body });
        self.ir.transfers.insert(label, transfer);
        Ok(())
    }

    /// What a store copies, if it may turn out that the value can be built in `place` instead.
    fn transfer(&self, place: &Place, value: &Value) -> Option<Transfer> {
        let (Value::Shared(source), Root::Bytes(Bytes { memory: to, index: None, offset, .. })) =
            (value, &place.root)
        else {
            return None;
        };
        let (from, bytes) = (source.whole_memory()?, source.ty.bytes() as u32);
        let (original, target) = (&self.ir.kernel.memories[from], &self.ir.kernel.memories[*to]);
        let suits = source.ty.cells() > MAX_LOOSE
            && source.ty == place.ty
            && from != *to
            && original.space == Space::Private { bytes }
            && matches!(target.space, Space::Private { .. })
            && common_alignment(target.align as usize, *offset) >= original.align as usize
            // A debugger shows each variable's own memory.
            && self.ir.debug.level() != DebugLevel::Full;
        suits.then_some(Transfer { from, to: *to, offset: *offset as u32, bytes })
    }

    fn write(&mut self, place: &Place, value: &Value) -> Flow<()> {
        self.check_size()?;
        match (&place.ty, place.root.clone(), value) {
            (_, Root::Chosen(choice), _) => {
                self.with_chosen(&choice, &mut |this, to| {
                    this.store(to, value).map(|()| Value::UNIT)
                })?;
            }
            (_, Root::Mirrored(both), _) => {
                both.iter().try_for_each(|place| self.store(place, value))?;
            }
            (Type::Primitive(_), Root::Vars(var), _) => {
                let scalar = self.scalar(value)?;
                self.ir.push(Instruction::Set(ir::Var::new(var), scalar.value));
            }
            (Type::Primitive(_), Root::Bytes(bytes), _) => {
                let scalar = self.scalar(value)?;
                self.note_access(bytes.memory, bytes.borrow, true)?;
                self.store_primitive(bytes, scalar);
            }
            (ty, Root::Bytes(bytes), _) if let Some(tags) = ty.tags() => {
                let discriminant = Place::new(Type::Primitive(tags.ty), Root::Bytes(bytes));
                // Two items' pieces could make a discriminant that is no variant's.
                if Self::piece(bytes, tags.ty.ir).is_some()
                    && self.space(place).is_some_and(Space::is_argument)
                {
                    return self.refuse(
                        "an enum in a packed struct cannot be stored unless it is `#[repr(u8)]`",
                    );
                }
                stored_enum::store(self, place, &discriminant, tags, value)?;
            }
            (Type::Array(_, len), _, Value::Shared(source) | Value::Exclusive(source))
                if place.ty.cells() > MAX_LOOSE && source.ty.part_count() == *len =>
            {
                self.each_element(place, &mut |this, target, index| {
                    let source = this.element(source, index)?;
                    this.store(target, &Value::Shared(source))
                })?;
            }
            _ => {
                let parts = self.parts(value)?;
                if parts.len() != place.ty.part_count() {
                    return self.unsupported("one variable for slices of different lengths");
                }
                place.parts().zip(&parts).try_for_each(|(place, part)| self.store(&place, part))?;
            }
        }
        Ok(())
    }

    /// A loop over the elements of an array.
    pub(super) fn each_element(
        &mut self,
        array: &Place,
        body: &mut dyn FnMut(&mut Self, &Place, Scalar) -> Flow<()>,
    ) -> Flow<()> {
        let count = self.ir.usize(array.ty.len());
        self.repeat(count, &mut |this, index| {
            let element = this.element(array, index)?;
            body(this, &element, index)
        })
    }
}
