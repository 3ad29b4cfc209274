//! Loads and stores.

use syclone_ir::debug::DebugLevel;
use syclone_ir::{self as ir, BinaryOp, Conversion, Handle, Instruction, Op, Space};

use super::{Bytes, MAX_LOOSE, Place, Root, common_alignment};
use crate::data::{Primitive, Type};
use crate::lower::builder::Scalar;
use crate::lower::in_place::Transfer;
use crate::lower::value::Value;
use crate::lower::{Flow, Lowering, gather, stored_enum};

impl Lowering {
    /// The address of a primitive in memory.
    pub(in crate::lower) fn address(&mut self, place: &Place) -> Flow<ir::Address> {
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
    pub(in crate::lower) fn load(&mut self, place: &Place) -> Flow<Value> {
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
            (ty, _) if ty.is_large() => {
                Value::Shared(self.materialise(&Value::Shared(place.clone()))?)
            }
            (ty, _) => {
                Value::Compound(ty.clone(), gather(place.parts().map(|part| self.load(&part)))?)
            }
        })
    }

    pub(in crate::lower) fn store(&mut self, place: &Place, value: &Value) -> Flow<()> {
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
            (_, _, Value::Absent) => {}
            (_, Root::Chosen(choice), _) => {
                self.for_chosen(&choice, &mut |this, to| this.store(to, value))?;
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
    pub(in crate::lower) fn each_element(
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
