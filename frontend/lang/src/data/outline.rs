//! Types whose parts need not be plain data: they may be references, or of a type parameter with no bound.
//!
//! An outline names the parts and leaves their types [open](Type::Open). Lowering fills those in from the
//! values that it puts there.

use std::alloc::Layout;
use std::marker::PhantomData;
use std::sync::Arc;

use super::ty::{Enum, Field, Record};
use super::{Form, Kind, Origin, Primitive, Type};

/// A struct or an enum that a kernel can build.
#[diagnostic::on_unimplemented(
    message = "a kernel cannot build `{Self}` in this way",
    label = "not the constructor of a `DeviceType`",
    note = "for a struct or enum of your own, add `#[derive(DeviceType)]`",
    note = "a kernel cannot call a function pointer: call the function by its name"
)]
pub trait Outline {
    /// Its type, with each field open.
    fn outline() -> Type;

    /// The position of an enum's variant.
    fn variant(&self) -> usize {
        0
    }
}

impl<T> Outline for Option<T> {
    fn outline() -> Type {
        let variants = vec![("None", vec![]), ("Some", vec![("0", Form::of::<T>())])];
        Type::open_enum(Origin::built_in("Option", Kind::Option), variants)
    }

    fn variant(&self) -> usize {
        self.is_some().into()
    }
}

impl<T, E> Outline for Result<T, E> {
    fn outline() -> Type {
        let variants =
            vec![("Ok", vec![("0", Form::of::<T>())]), ("Err", vec![("0", Form::of::<E>())])];
        Type::open_enum(Origin::built_in("Result", Kind::Result), variants)
    }

    fn variant(&self) -> usize {
        self.is_err().into()
    }
}

impl<T: ?Sized> Outline for PhantomData<T> {
    fn outline() -> Type {
        Type::structure::<Self>(Origin::built_in("PhantomData", Kind::Structural), Vec::new())
    }
}

impl Type {
    /// A struct, from the name and form of each field.
    pub fn open_struct(origin: Origin, fields: Vec<(&str, Form)>) -> Self {
        let open = |(name, form)| Field { form: Some(form), ..Field::unplaced(name, Self::Open) };
        Self::Record(Record::packed(origin, fields.into_iter().map(open).collect()))
    }

    /// An enum, from the name and fields of each variant.
    pub fn open_enum(origin: Origin, variants: Vec<(&'static str, Vec<(&str, Form)>)>) -> Self {
        let mut parts = vec![Field::unplaced("tag", Self::Primitive(Primitive::U32))];
        for (name, fields) in variants {
            parts.push(Field::unplaced(
                name,
                Self::open_struct(Origin::built_in(name, Kind::Structural), fields),
            ));
        }
        Self::Enum(Arc::new(Enum {
            parts: Record::packed(origin, parts),
            discriminants: Vec::new(),
            tags: None,
        }))
    }

    /// Whether some part of it has no type, so that no memory can hold it.
    pub(crate) fn is_open(&self) -> bool {
        match self {
            Self::Open => true,
            Self::Array(element, _) => element.is_open(),
            _ => self.record().is_some_and(|record| record.is_open),
        }
    }

    /// Whether some field in it is known to stand for a reference.
    pub(crate) fn has_references(&self) -> bool {
        match self {
            Self::Array(element, _) => element.has_references(),
            _ => self.record().is_some_and(|record| record.has_references),
        }
    }

    /// The same struct or enum, with parts of those types.
    pub(crate) fn with_parts(&self, parts: Vec<Type>) -> Self {
        let Some(record) = self.record() else { return self.clone() };
        if record.fields.iter().map(|field| &field.ty).eq(&parts) {
            return self.clone();
        }
        let retyped =
            |(old, ty): (&Field, Type)| Field { form: old.form, ..Field::unplaced(&old.name, ty) };
        let parts =
            Record::packed(record.origin, record.fields.iter().zip(parts).map(retyped).collect());
        match self {
            Self::Enum(old) => Self::Enum(Arc::new(Enum {
                parts,
                discriminants: old.discriminants.clone(),
                tags: None,
            })),
            _ => Self::Record(parts),
        }
    }
}

/// Where C puts the field at that position.
///
/// # Panics
/// If those fields, with padding to the alignment of `T`, are not as large as `T`.
pub const fn offset_in_c<T>(fields: &[Layout], wanted: usize) -> usize {
    let (mut at, mut end, mut offset) = (0, 0usize, 0);
    while at < fields.len() {
        assert!(
            fields[at].align() <= align_of::<T>(),
            "a field needs more alignment than the foreign type has"
        );
        end = end.next_multiple_of(fields[at].align());
        if at == wanted {
            offset = end;
        }
        (at, end) = (at + 1, end + fields[at].size());
    }
    assert!(
        end.next_multiple_of(align_of::<T>()) == size_of::<T>(),
        "these fields do not fill the foreign type"
    );
    offset
}
