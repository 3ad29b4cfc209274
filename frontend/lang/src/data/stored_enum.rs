//! Enums with an integer `repr`, whose layout Rust fixes, so that buffers can hold them.
//!
//! As a value such an enum is like any other: a tag that counts the variants, and the fields of them all.
//! In memory it starts with its discriminant, and the variants overlap.

use std::sync::Arc;

use super::ty::{Enum, Field, Record};
use super::{Primitive, Type};

/// How an enum's variant is told in memory.
#[derive(Debug, PartialEq)]
pub struct Tags {
    /// The unsigned type of the discriminant's width.
    pub ty: Primitive,
    /// The bits of each variant's discriminant.
    pub bits: Vec<u64>,
}

impl Tags {
    /// Whether the discriminants count the variants.
    pub(crate) fn are_in_sequence(&self) -> bool {
        (0..).zip(&self.bits).all(|(tag, &bits)| tag == bits)
    }

    /// The variant that zeros stand for, and so do bits that are no variant's.
    pub(crate) fn fallback(&self) -> usize {
        self.bits.iter().position(|&bits| bits == 0).unwrap_or(0)
    }
}

/// What `#[repr(..)]` says of an enum.
#[allow(missing_docs, reason = "they are the enum's")]
pub struct Repr {
    /// That of the integer.
    pub tag: Type,
    pub discriminants: Vec<i128>,
    /// With `C`, the fields of all variants start at one offset.
    pub is_c: bool,
    pub bytes: usize,
    pub align: usize,
}

impl Type {
    /// This enum in the layout of its `repr`, unless Rust does not fix that of some field.
    pub fn stored_as(self, repr: Repr) -> Self {
        let (Self::Enum(old), Self::Primitive(tag)) = (&self, repr.tag) else { return self };
        let all_fields = || self.fields()[1..].iter().flat_map(|variant| variant.ty.fields());
        if !all_fields().all(|field| field.ty.is_native()) {
            return self;
        }
        let shared_align = all_fields().map(|field| field.ty.align()).max().filter(|_| repr.is_c);
        let start = (tag.ir.bytes() as usize).next_multiple_of(shared_align.unwrap_or(1));
        let record = |origin, fields| Record::native(origin, fields, repr.bytes, repr.align);
        let mut parts = vec![Field::unplaced("tag", Self::Primitive(Primitive::U32))];
        for variant in &self.fields()[1..] {
            let (mut end, mut fields) = (start, Vec::new());
            for Field { name, ty, .. } in variant.ty.fields() {
                let offset = end.next_multiple_of(ty.align());
                end = offset + ty.bytes();
                fields.push(Field { offset, ..Field::unplaced(name, ty.clone()) });
            }
            assert!(
                end <= repr.bytes,
                "the layout of `{}` is not its `repr`'s",
                old.parts.origin.name
            );

            parts.push(Field::unplaced(
                &variant.name,
                Self::Record(record(variant.ty.origin(), fields)),
            ));
        }
        let mask = u64::MAX >> (64 - tag.ir.bits());
        let bits = repr.discriminants.iter().map(|&number| number as u64 & mask).collect();
        Self::Enum(Arc::new(Enum {
            parts: record(old.parts.origin, parts),
            discriminants: old.discriminants.clone(),
            tags: Some(Arc::new(Tags { ty: tag.as_bits(), bits })),
        }))
    }

    pub(crate) fn tags(&self) -> Option<&Arc<Tags>> {
        if let Self::Enum(enumeration) = self { enumeration.tags.as_ref() } else { None }
    }
}
