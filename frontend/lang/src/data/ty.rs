//! Run-time descriptions of data types.

use std::sync::Arc;

use syclone_ir as ir;

use super::{Form, Kind, Origin, Tags};

/// A number or a `bool`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Primitive {
    /// Its type as an IR value.
    pub ir: ir::Type,
    /// Whether it is a signed integer.
    pub signed: bool,
}

impl Primitive {
    pub(crate) const BOOL: Self = Self::unsigned(ir::Type::Bool);
    pub(crate) const U32: Self = Self::unsigned(ir::Type::I32);
    pub(crate) const USIZE: Self = Self::unsigned(ir::Type::I64);

    pub(crate) const fn unsigned(ir: ir::Type) -> Self {
        Self { ir, signed: false }
    }

    /// The unsigned integer of its width.
    pub(crate) fn as_bits(self) -> Self {
        Self::unsigned(match self.ir {
            ir::Type::F32 => ir::Type::I32,
            ir::Type::F64 => ir::Type::I64,
            other => other,
        })
    }

    /// Its type in memory and as a parameter.
    pub(crate) fn stored(self) -> ir::Type {
        if self == Self::BOOL { ir::Type::I8 } else { self.ir }
    }

    pub(crate) fn name(self) -> String {
        match self.ir {
            ir::Type::Bool => "bool".into(),
            ty if ty.is_float() => format!("f{}", ty.bits()),
            ty => format!("{}{}", if self.signed { 'i' } else { 'u' }, ty.bits()),
        }
    }
}

/// The shape and layout of a [`DeviceType`](super::DeviceType).
#[derive(Clone, Debug, PartialEq)]
pub enum Type {
    /// A number or a `bool`.
    Primitive(Primitive),
    /// A struct or a tuple.
    Record(Arc<Record>),
    /// An enum.
    Enum(Arc<Enum>),
    /// An array of that length.
    Array(Arc<Type>, usize),
    /// A part of an [outline](super::Outline) that has no value, or one that is not data.
    Open,
}

/// A struct, a tuple or the fields of a variant.
#[derive(Debug, PartialEq)]
pub struct Record {
    /// Which Rust type it is.
    pub origin: Origin,
    /// In the order of their declaration.
    pub fields: Vec<Field>,
    bytes: usize,
    align: usize,
    /// Whether the layout is rustc's. What never lies in a buffer, such as a tuple, gets our own.
    native: bool,
    pub(super) is_open: bool,
    pub(super) has_references: bool,
}

/// A field of a [`Record`].
#[derive(Debug, PartialEq)]
pub struct Field {
    /// A number, in a tuple.
    pub name: String,
    /// Its type.
    pub ty: Type,
    /// Bytes from the start of the record.
    pub offset: usize,
    /// Present if it comes from an outline.
    pub form: Option<Form>,
}

/// An enum, held as a tag and the fields of every variant side by side.
#[derive(Debug, PartialEq)]
pub struct Enum {
    /// The tag, a `u32` that counts the variants, and then a record for each of them.
    pub parts: Arc<Record>,
    /// What `as` gives for each variant. Empty if any has fields.
    pub discriminants: Vec<i128>,
    /// Present if the layout is rustc's.
    pub tags: Option<Arc<Tags>>,
}

impl Record {
    pub(super) fn native(
        origin: Origin,
        fields: Vec<Field>,
        bytes: usize,
        align: usize,
    ) -> Arc<Self> {
        Self::new(origin, fields, (bytes, align), true)
    }

    fn new(
        origin: Origin,
        fields: Vec<Field>,
        (bytes, align): (usize, usize),
        native: bool,
    ) -> Arc<Self> {
        let is_open = fields.iter().any(|field| field.ty.is_open());
        let has_references = fields
            .iter()
            .any(|it| it.form.is_some_and(Form::shows_references) || it.ty.has_references());
        Arc::new(Self { origin, fields, bytes, align, native, is_open, has_references })
    }

    pub(super) fn packed(origin: Origin, mut fields: Vec<Field>) -> Arc<Self> {
        let (mut end, mut align) = (0usize, 1);
        for Field { ty, offset, .. } in &mut fields {
            *offset = end.next_multiple_of(ty.align());
            end = *offset + ty.bytes();
            align = align.max(ty.align());
        }
        Self::new(origin, fields, (end.next_multiple_of(align), align), false)
    }
}

impl Field {
    /// For [`Record::packed`] to place.
    pub(super) fn unplaced(name: &str, ty: Type) -> Self {
        Self { name: name.to_owned(), ty, offset: 0, form: None }
    }
}

impl Type {
    /// The struct `T`, from the name, type and offset of each field.
    pub fn structure<T>(origin: Origin, fields: Vec<(&str, Type, usize)>) -> Self {
        Self::laid_out(origin, size_of::<T>(), align_of::<T>(), fields)
    }

    fn laid_out(
        origin: Origin,
        bytes: usize,
        align: usize,
        parts: Vec<(&str, Type, usize)>,
    ) -> Self {
        let mut fields = Vec::new();
        for (name, ty, offset) in parts {
            fields.push(Field { offset, ..Field::unplaced(name, ty) });
        }
        if !fields.iter().all(|field| field.ty.is_native()) {
            return Self::Record(Record::packed(origin, fields));
        }
        Self::Record(Record::native(origin, fields, bytes, align))
    }

    /// An enum, from the name and fields of each variant.
    pub fn enumeration(
        origin: Origin,
        variants: Vec<(&'static str, Vec<(&str, Type)>)>,
        discriminants: Vec<i128>,
    ) -> Self {
        let mut parts = vec![Field::unplaced("tag", Self::Primitive(Primitive::U32))];
        for (variant, types) in variants {
            let mut fields = Vec::new();
            for (name, ty) in types {
                fields.push(Field::unplaced(name, ty));
            }
            parts.push(Field::unplaced(
                variant,
                Self::Record(Record::packed(Origin::built_in(variant, Kind::Structural), fields)),
            ));
        }
        Self::Enum(Arc::new(Enum {
            parts: Record::packed(origin, parts),
            discriminants,
            tags: None,
        }))
    }

    pub(crate) fn tuple(parts: Vec<Type>) -> Self {
        let mut fields = Vec::new();
        for ty in parts {
            fields.push(Field::unplaced(&fields.len().to_string(), ty));
        }
        Self::Record(Record::packed(Origin::NONE, fields))
    }

    /// A record whose one field is a value of this type, for an array in local memory. Its size is an
    /// odd number of its widest words, so that neighbours' parts lie in different banks of a GPU.
    pub(crate) fn across_banks(&self) -> Self {
        let word = self.align().clamp(4, 8);
        let (bytes, align) = match self.bytes() {
            bytes @ ..=8 => (bytes, self.align()),
            bytes => ((bytes.div_ceil(word) | 1) * word, word),
        };
        let fields = vec![Field::unplaced("0", self.clone())];
        Self::Record(Record::new(Origin::NONE, fields, (bytes, align), false))
    }

    pub(crate) fn option(payload: Type) -> Self {
        let variants = vec![("None", vec![]), ("Some", vec![("0", payload)])];
        Self::enumeration(Origin::built_in("Option", Kind::Option), variants, vec![])
    }

    /// A struct that has no name.
    pub(crate) fn anonymous<'a>(names: impl Iterator<Item = &'a str>) -> Self {
        Self::Record(Record::packed(
            Origin::NONE,
            names.map(|name| Field::unplaced(name, Self::Open)).collect(),
        ))
    }

    pub(crate) fn range(end: Type) -> Self {
        let fields = vec![Field::unplaced("start", end.clone()), Field::unplaced("end", end)];
        Self::Record(Record::packed(Origin::built_in("Range", Kind::Range), fields))
    }

    pub(crate) fn result(value: Type, error: Type) -> Self {
        let variants = vec![("Ok", vec![("0", value)]), ("Err", vec![("0", error)])];
        Self::enumeration(Origin::built_in("Result", Kind::Result), variants, vec![])
    }

    /// The fields of a record, or the tag and variants of an enum.
    pub(crate) fn record(&self) -> Option<&Arc<Record>> {
        match self {
            Self::Record(record) => Some(record),
            Self::Enum(enumeration) => Some(&enumeration.parts),
            Self::Primitive(_) | Self::Array(..) | Self::Open => None,
        }
    }

    pub(crate) fn is_native(&self) -> bool {
        match self {
            Self::Primitive(_) => true,
            Self::Open => false,
            Self::Record(record) => record.native,
            Self::Enum(enumeration) => enumeration.parts.native,
            Self::Array(element, _) => element.is_native(),
        }
    }

    pub(crate) fn bytes(&self) -> usize {
        match self {
            Self::Primitive(primitive) => primitive.ir.bytes() as usize,
            Self::Open => 0,
            Self::Record(record) => record.bytes,
            Self::Enum(enumeration) => enumeration.parts.bytes,
            Self::Array(element, len) => element.bytes().saturating_mul(*len),
        }
    }

    pub(crate) fn align(&self) -> usize {
        match self {
            Self::Primitive(_) => self.bytes(),
            Self::Open => 1,
            Self::Record(record) => record.align,
            Self::Enum(enumeration) => enumeration.parts.align,
            Self::Array(element, _) => element.align(),
        }
    }

    /// The number of primitives in a value.
    pub(crate) fn leaves(&self) -> usize {
        match self {
            Self::Primitive(_) => 1,
            Self::Array(element, len) => element.leaves() * len,
            _ => self.fields().iter().map(|field| field.ty.leaves()).sum(),
        }
    }

    pub(crate) fn fields(&self) -> &[Field] {
        self.record().map_or(&[], |record| &record.fields)
    }

    /// The number of its elements, if it is an array.
    pub(crate) fn len(&self) -> usize {
        if let Self::Array(_, len) = self { *len } else { 0 }
    }

    /// For a 128-bit integer, which is a record of two halves, whether it is signed.
    pub(crate) fn wide_sign(&self) -> Option<bool> {
        if let Kind::Wide { signed } = self.kind() { Some(signed) } else { None }
    }

    pub(crate) fn origin(&self) -> Origin {
        self.record().map_or(Origin::NONE, |record| record.origin)
    }

    pub(crate) fn kind(&self) -> Kind {
        self.origin().kind
    }

    /// Whether any part of it is a float.
    pub fn has_float(&self) -> bool {
        match self {
            Self::Primitive(primitive) => primitive.ir.is_float(),
            Self::Array(element, _) => element.has_float(),
            _ => self.fields().iter().any(|field| field.ty.has_float()),
        }
    }

    pub(crate) fn has_array(&self) -> bool {
        matches!(self, Self::Array(..)) || self.fields().iter().any(|field| field.ty.has_array())
    }

    /// Visits each primitive, in the order of [`DeviceType::flatten`].
    ///
    /// [`DeviceType::flatten`]: super::DeviceType::flatten
    pub(crate) fn each_leaf(&self, visit: &mut dyn FnMut(Primitive)) {
        match self {
            Self::Primitive(primitive) => visit(*primitive),
            Self::Array(element, len) => (0..*len).for_each(|_| element.each_leaf(visit)),
            _ => self.fields().iter().for_each(|field| field.ty.each_leaf(visit)),
        }
    }
}
