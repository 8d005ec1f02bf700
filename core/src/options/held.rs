//! Data that firmware keeps in flash and other hosts own.

#[cfg(feature = "alloc")]
use alloc::{string::String, sync::Arc, vec::Vec};
use core::fmt;
use core::ops::Deref;

/// A borrowed value or, with the `alloc` feature, a shared one. Make one with `.into()`.
#[non_exhaustive]
pub enum Held<'a, T: ?Sized> {
    /// Lent by the host.
    Borrowed(&'a T),
    /// Owned, and cheap to clone.
    #[cfg(feature = "alloc")]
    Shared(Arc<T>),
}

/// Text, borrowed or owned.
pub type Text<'a> = Held<'a, str>;

impl<T: ?Sized> Deref for Held<'_, T> {
    type Target = T;

    fn deref(&self) -> &T {
        match self {
            Self::Borrowed(value) => value,
            #[cfg(feature = "alloc")]
            Self::Shared(value) => value,
        }
    }
}

impl<T: ?Sized> Clone for Held<'_, T> {
    fn clone(&self) -> Self {
        match self {
            Self::Borrowed(value) => Self::Borrowed(value),
            #[cfg(feature = "alloc")]
            Self::Shared(value) => Self::Shared(value.clone()),
        }
    }
}

impl<T: ?Sized + PartialEq> PartialEq for Held<'_, T> {
    fn eq(&self, other: &Self) -> bool {
        **self == **other
    }
}

impl<T: ?Sized + fmt::Debug> fmt::Debug for Held<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        (**self).fmt(f)
    }
}

impl<'a, T: ?Sized> From<&'a T> for Held<'a, T> {
    fn from(value: &'a T) -> Self {
        Self::Borrowed(value)
    }
}

impl<'a, T, const N: usize> From<&'a [T; N]> for Held<'a, [T]> {
    fn from(items: &'a [T; N]) -> Self {
        Self::Borrowed(items)
    }
}

#[cfg(feature = "alloc")]
impl From<String> for Text<'_> {
    fn from(text: String) -> Self {
        Self::Shared(text.into())
    }
}

#[cfg(feature = "alloc")]
impl<T> From<Vec<T>> for Held<'_, [T]> {
    fn from(items: Vec<T>) -> Self {
        Self::Shared(items.into())
    }
}
