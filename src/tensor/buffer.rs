//! Shared, typed storage with no shape.

use std::sync::Arc;

use super::memory::{self, Block};
use super::prefix::Prefix;
use super::{DType, Element, Text};
use crate::error::Result;
use crate::system::processor::prefetch_start;
use crate::with_element;

/// Cloning shares the elements. Only a sole owner may write, so a value that someone holds never changes.
#[derive(Clone)]
pub struct Buffer(Arc<Storage>);

struct Storage {
    dtype: DType,
    len: usize,
    elements: Elements,
}

enum Elements {
    Plain(Block),
    Texts(Vec<Text>),
    /// Always counts as shared.
    Prefix(Prefix),
}

impl Buffer {
    /// A buffer whose elements are arbitrary until they are written.
    pub fn for_overwrite(dtype: DType, len: usize) -> Result<Self> {
        let elements = if dtype == DType::Text {
            let mut texts = memory::vec_with_capacity(len)?;
            texts.resize(len, Text::default());
            Elements::Texts(texts)
        } else {
            Elements::Plain(Block::new(len, dtype.width())?)
        };
        Ok(Self(Arc::new(Storage { dtype, len, elements })))
    }

    pub fn zeroed(dtype: DType, len: usize) -> Result<Self> {
        let mut buffer = Self::for_overwrite(dtype, len)?;
        buffer.bytes_mut().fill(0);
        Ok(buffer)
    }

    pub fn from_slice<T: Element>(values: &[T]) -> Result<Self> {
        let mut buffer = Self::for_overwrite(T::DTYPE, values.len())?;
        buffer.slice_mut().clone_from_slice(values);
        Ok(buffer)
    }

    #[inline]
    pub fn dtype(&self) -> DType {
        self.0.dtype
    }

    #[inline]
    pub fn len(&self) -> usize {
        self.0.len
    }

    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The elements, as any type of their width.
    #[inline]
    pub fn slice<T: Element>(&self) -> &[T] {
        debug_assert_eq!(size_of::<T>(), self.dtype().width());
        T::view(self)
    }

    /// Panics if the buffer is shared: see [`Self::make_unique`].
    #[inline]
    pub fn slice_mut<T: Element>(&mut self) -> &mut [T] {
        debug_assert_eq!(size_of::<T>(), self.dtype().width());
        T::view_mut(self)
    }

    /// The elements in the machine's byte order; nothing for strings.
    #[inline]
    pub fn bytes(&self) -> &[u8] {
        match &self.0.elements {
            Elements::Plain(block) => block.bytes(),
            Elements::Prefix(prefix) => prefix.bytes(),
            Elements::Texts(_) => &[],
        }
    }

    #[inline]
    pub fn bytes_mut(&mut self) -> &mut [u8] {
        match self.elements_mut() {
            Elements::Plain(block) => block.bytes_mut(),
            Elements::Texts(_) => &mut [],
            Elements::Prefix(_) => panic!("only a sole owner writes to a buffer"),
        }
    }

    pub(super) fn texts(&self) -> &[Text] {
        match &self.0.elements {
            Elements::Texts(texts) => texts,
            _ => &[],
        }
    }

    pub(super) fn texts_mut(&mut self) -> &mut [Text] {
        match self.elements_mut() {
            Elements::Texts(texts) => texts,
            _ => &mut [],
        }
    }

    #[inline]
    fn elements_mut(&mut self) -> &mut Elements {
        &mut Arc::get_mut(&mut self.0).expect("only a sole owner writes to a buffer").elements
    }

    #[inline]
    pub fn is_unique(&self) -> bool {
        Arc::strong_count(&self.0) == 1 && !matches!(self.0.elements, Elements::Prefix(_))
    }

    /// Its numbers and then those of `more`. Appending to the result in turn copies only what is new.
    pub fn appended(&self, more: &Self) -> Result<Self> {
        let extended =
            if let Elements::Prefix(prefix) = &self.0.elements { prefix.extended(more.bytes()) } else { None };
        let prefix = extended.map_or_else(|| Prefix::joined(self.bytes(), more.bytes()), Ok)?;
        let storage = Storage { dtype: self.dtype(), len: self.len() + more.len(), elements: Elements::Prefix(prefix) };
        Ok(Self(Arc::new(storage)))
    }

    /// The bytes that were allocated to make it. Appending in place takes none.
    pub fn allocated_bytes(&self) -> usize {
        if let Elements::Prefix(prefix) = &self.0.elements {
            prefix.allocated
        } else {
            self.len() * self.dtype().width()
        }
    }

    /// Asks for its type and its length, and where its elements are.
    #[inline]
    pub fn prefetch_header(&self) {
        prefetch_start(&*self.0);
    }

    pub fn shares_storage_with(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }

    /// The same bytes as elements of another type, whose width must divide their count.
    pub fn reinterpreted(mut self, dtype: DType) -> Result<Self> {
        let len = self.make_unique()?.bytes().len() / dtype.width();
        let storage = Arc::get_mut(&mut self.0).expect("it was just made unique");
        (storage.dtype, storage.len) = (dtype, len);
        Ok(self)
    }

    /// Copies the elements if anyone else holds them, so that they may be written.
    pub fn make_unique(&mut self) -> Result<&mut Self> {
        if !self.is_unique() {
            let mut copy = Self::for_overwrite(self.dtype(), self.len())?;
            with_element!(self.dtype(), T => copy.slice_mut::<T>().clone_from_slice(self.slice()));
            *self = copy;
        }
        Ok(self)
    }
}

/// Bit for bit, so NaN equals itself.
impl PartialEq for Buffer {
    fn eq(&self, other: &Self) -> bool {
        self.dtype() == other.dtype()
            && (self.shares_storage_with(other) || (self.bytes() == other.bytes() && self.texts() == other.texts()))
    }
}

impl std::fmt::Debug for Buffer {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "Buffer({} x {})", self.len(), self.dtype())
    }
}
