//! All that differs between the addon and wasm.

use toolturn::host::{self, to_json};

pub use runtime::{Bytes, Media, Target, Thrown, fill};

/// An error on its way to JavaScript, where its message is read back as JSON.
#[derive(Debug)]
pub struct Error(Thrown);

pub type Outcome<T> = Result<T, Error>;

impl<T: Into<host::Error>> From<T> for Error {
    #[inline(never)] // Nearly every function has it.
    fn from(error: T) -> Self {
        Self(runtime::error(to_json(&error.into())))
    }
}

pub fn thrown<T>(body: impl FnOnce() -> Outcome<T>) -> Result<T, Thrown> {
    body().map_err(|error| error.0)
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

    pub fn error(message: String) -> Thrown {
        Thrown::from_reason(message)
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
    use alloc::boxed::Box;
    use alloc::string::String;

    use wasm_bindgen::prelude::*;

    pub type Thrown = JsError;

    pub fn error(message: String) -> Thrown {
        Thrown::new(&message)
    }

    #[global_allocator]
    static ALLOCATOR: talc::wasm::WasmDynamicTalc = talc::wasm::new_wasm_dynamic_allocator();

    #[panic_handler]
    fn panic(_: &core::panic::PanicInfo) -> ! {
        core::arch::wasm32::unreachable()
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
