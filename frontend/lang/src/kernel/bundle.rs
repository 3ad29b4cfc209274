//! Structs that hold buffers, which a kernel captures whole so that it can call their methods.

use super::capture::{Captured, Held};
use super::{Arguments, MemorySource, Owns, SharedHandle};
use crate::memory::{Contents, Layout, Owner, View};
use crate::native::MemoryKey;
use crate::{DeviceType, Element};

/// A handle that a native body indexes where it lies: a `Buffer` or a `Usm`.
///
/// # Safety
/// The runtime binds `shared` to memory of `T` with this layout, and no other handle has its `owner`
/// unless it is the same memory.
#[allow(missing_docs, reason = "they are the handle's")]
pub unsafe trait FieldHandle<T, const D: usize> {
    /// The same memory under a new `owner`.
    fn renamed(&self) -> Self;
    fn shared(&self) -> SharedHandle;
    fn owner(&self) -> Owner;
    fn layout(&self) -> Layout<D>;

    fn view(&self) -> View<D> {
        View {
            key: MemoryKey::Handle(self.owner()),
            layout: self.layout(),
            contents: Contents::Kept,
        }
    }
}

/// Is shown each field of a [`Bundle`].
#[allow(missing_docs, reason = "one for each kind of field")]
pub trait Fields {
    fn data<T: DeviceType>(&mut self, name: &'static str, value: &T);
    fn memory<T: Element, const D: usize>(
        &mut self,
        name: &'static str,
        handle: &impl FieldHandle<T, D>,
    );
}

/// What `#[derive(DeviceType)]` gives a struct that holds a buffer.
///
/// # Safety
/// Only the derive may implement it: `show` gives the same fields on each call.
#[allow(missing_docs, reason = "the derive writes them")]
pub unsafe trait Bundle {
    type Owned: Bundle + Send + Sync + 'static;

    /// A copy, whose handles are [renamed](FieldHandle::renamed).
    fn copy(&self) -> Self::Owned;
    fn show(&self, fields: &mut impl Fields);
}

macro_rules! references {
    ($($reference:ty),*) => {$(
        // SAFETY: it is the struct that it refers to.
        unsafe impl<B: Bundle> Bundle for $reference {
            type Owned = B::Owned;

            fn copy(&self) -> B::Owned {
                B::copy(self)
            }

            fn show(&self, fields: &mut impl Fields) {
                B::show(self, fields);
            }
        }
    )*};
}

references!(&B, &mut B);

/// A struct of buffers, which the body sees by reference.
pub struct Bundled<B> {
    whole: B,
    handles: Vec<SharedHandle>,
}

impl<B: Bundle> Bundled<B> {
    pub(super) fn new(whole: B) -> Self {
        let mut handles = Vec::new();
        whole.show(&mut handles);
        Self { whole, handles }
    }

    pub fn open(&self) -> &B {
        &self.whole
    }
}

impl<B: Bundle + Send + Sync + 'static> Held for Bundled<B> {
    type Holding = Owns;

    fn collect<'a>(&'a self, arguments: &mut Arguments<'a>) {
        self.whole.show(&mut Collector { handles: self.handles.iter(), arguments });
    }

    fn describe(&self, captures: &mut Vec<Captured>) {
        let mut fields = Vec::new();
        self.whole.show(&mut fields);
        captures.push(Captured::Fields(fields));
    }
}

impl Fields for Vec<SharedHandle> {
    fn data<T: DeviceType>(&mut self, _: &'static str, _: &T) {}

    fn memory<T: Element, const D: usize>(
        &mut self,
        _: &'static str,
        handle: &impl FieldHandle<T, D>,
    ) {
        self.push(handle.shared());
    }
}

impl Fields for Vec<(&'static str, Captured)> {
    fn data<T: DeviceType>(&mut self, name: &'static str, _: &T) {
        self.push((name, Captured::Value(T::data_type())));
    }

    fn memory<T: Element, const D: usize>(
        &mut self,
        name: &'static str,
        handle: &impl FieldHandle<T, D>,
    ) {
        self.push((name, handle.view().describe::<T>()));
    }
}

struct Collector<'a, 'b> {
    handles: std::slice::Iter<'a, SharedHandle>,
    arguments: &'b mut Arguments<'a>,
}

impl Fields for Collector<'_, '_> {
    fn data<T: DeviceType>(&mut self, _: &'static str, value: &T) {
        value.flatten(&mut self.arguments.scalars);
    }

    fn memory<T: Element, const D: usize>(
        &mut self,
        _: &'static str,
        handle: &impl FieldHandle<T, D>,
    ) {
        let shared = self.handles.next().expect("a struct shows the same fields each time");
        handle.view().collect::<T>(MemorySource::Handle(shared), self.arguments);
    }
}
