//! All that differs between the addon and wasm.

use serde::Serialize;
use toolturn::host;

pub use runtime::{Bytes, Media, Target, Thrown, fill};

/// An error on its way to JavaScript, where its message is read back as JSON.
#[derive(Debug)]
pub struct Error(host::Error);

pub type Outcome<T> = Result<T, Error>;

impl<T: Into<host::Error>> From<T> for Error {
    fn from(error: T) -> Self {
        Self(error.into())
    }
}

pub fn json(value: &impl Serialize) -> String {
    serde_json::to_string(value).expect("these types have only text as keys")
}

pub fn thrown<T>(body: impl FnOnce() -> Outcome<T>) -> Result<T, Thrown> {
    body().map_err(Into::into)
}

/// Exports functions to JavaScript. Each body evaluates to an [`Outcome`] of the stated type.
macro_rules! export {
    ($($(#[$doc:meta])* fn $name:ident($($parameters:tt)*) -> $type:ty $body:block)*) => {$(
        $(#[$doc])*
        #[cfg_attr(not(target_family = "wasm"), napi_derive::napi(catch_unwind))]
        #[cfg_attr(target_family = "wasm", wasm_bindgen::prelude::wasm_bindgen)]
        pub fn $name($($parameters)*) -> Result<$type, $crate::boundary::Thrown> {
            $crate::boundary::thrown(|| $body)
        }
    )*};
}

#[cfg(not(target_family = "wasm"))]
mod runtime {
    use napi::bindgen_prelude::{BufferSlice, ToNapiValue, Uint8ArraySlice};
    use napi::sys::{napi_env, napi_value};
    use napi::{Env, JsValue};

    pub type Thrown = napi::Error;

    impl From<super::Error> for Thrown {
        fn from(error: super::Error) -> Self {
            Self::from_reason(super::json(&error.0))
        }
    }

    /// Bytes that are copied out. Lent ones would wait for a turn of the event loop to be freed.
    #[derive(Debug)]
    pub struct Bytes(Vec<u8>);

    impl From<Vec<u8>> for Bytes {
        fn from(bytes: Vec<u8>) -> Self {
            Self(bytes)
        }
    }

    impl ToNapiValue for Bytes {
        unsafe fn to_napi_value(env: napi_env, bytes: Self) -> napi::Result<napi_value> {
            BufferSlice::copy_from(&Env::from_raw(env), bytes.0).map(|buffer| buffer.raw())
        }
    }

    /// Bytes that may be absent.
    pub type Media<'call> = Uint8ArraySlice<'call>;

    /// A `Uint8Array` that the caller has made to be filled.
    pub type Target<'call> = &'call mut [u8];

    pub fn fill(target: Target, request: toolturn::Request) {
        request.read(0, target);
    }
}

#[cfg(target_family = "wasm")]
mod runtime {
    use wasm_bindgen::prelude::*;

    pub type Thrown = JsError;

    impl From<super::Error> for Thrown {
        fn from(error: super::Error) -> Self {
            Self::new(&super::json(&error.0))
        }
    }

    pub type Bytes = Box<[u8]>;
    pub type Media = Box<[u8]>;

    #[wasm_bindgen]
    extern "C" {
        /// A `Uint8Array` that the caller has made to be filled. A slice would be copied both ways.
        #[derive(Debug)]
        pub type Target;

        #[wasm_bindgen(method)]
        fn set(this: &Target, bytes: &[u8], offset: usize);
    }

    pub fn fill(target: Target, request: toolturn::Request) {
        let mut offset = 0;
        request.write(&mut |bytes: &[u8]| {
            target.set(bytes, offset);
            offset += bytes.len();
        });
    }
}
