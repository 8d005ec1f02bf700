//! Photos and snapshots, which cross in one copy. UniFFI moves a `Vec<u8>` a byte at a time.

use std::ops::Deref;

use uniffi::{FfiConverter, Lift, Lower, MetadataBuffer, TypeId};

use crate::UniFfiTag;

#[derive(Debug)]
pub struct Bytes(pub Vec<u8>);

impl Deref for Bytes {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        &self.0
    }
}

// SAFETY: it declares itself a `Vec<u8>`, and has that type's format: a length, then the bytes.
unsafe impl FfiConverter<UniFfiTag> for Bytes {
    uniffi::ffi_converter_rust_buffer_lift_and_lower!(UniFfiTag);

    const TYPE_ID_META: MetadataBuffer = <Vec<u8> as TypeId<UniFfiTag>>::TYPE_ID_META;

    fn write(bytes: Self, buffer: &mut Vec<u8>) {
        <u32 as Lower<UniFfiTag>>::write(bytes.len() as u32, buffer);
        buffer.extend_from_slice(&bytes);
    }

    fn try_read(buffer: &mut &[u8]) -> uniffi::Result<Self> {
        let length = <u32 as Lift<UniFfiTag>>::try_read(buffer)? as usize;
        uniffi::check_remaining(buffer, length)?;
        Ok(Self(buffer.split_off(..length).unwrap_or_default().into()))
    }
}

uniffi::derive_ffi_traits!(local Bytes);
