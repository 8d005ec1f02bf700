//! Plain data as JSON text, for bindings.
//!
//! serde_json would bring its parser, to copy [`Json`](super::Json), and its tables for printing
//! floats, to write a cost. Together they are a tenth of a page's download.

use alloc::string::String;
use alloc::vec::Vec;
use core::fmt::{self, Write as _};

use serde::Serialize;
use serde::ser::{self, Impossible};

use crate::Usd;
use crate::json::{Sink, write};

/// Writes this crate's types, and lists, tuples and maps of them, as JSON.
///
/// It is not for other data: a float is taken for dollars, and bytes for JSON text.
pub fn to_json(data: &impl Serialize) -> String {
    let mut writer = Writer(Vec::with_capacity(128));
    let written = data.serialize(&mut writer);
    debug_assert!(written.is_ok(), "enums are tagged inside, or not at all");
    String::from_utf8(writer.0).unwrap_or_default()
}

struct Writer(Vec<u8>);

impl Writer {
    /// Starts a key or a value.
    fn start(&mut self, bytes: &[u8]) -> &mut Self {
        if !matches!(self.0.last(), None | Some(b'[' | b'{' | b':')) {
            self.0.push(b',');
        }
        self.0.put(bytes);
        self
    }

    fn put(&mut self, bytes: &[u8]) -> fmt::Result {
        self.0.put(bytes);
        Ok(())
    }

    fn key(&mut self, key: &str) {
        write::string(&mut self.start(b"").0, key);
        self.0.put(b":");
    }
}

impl fmt::Write for Writer {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        self.put(text.as_bytes())
    }
}

/// Each line is a method of [`ser::Serializer`], and what it does with the writer.
macro_rules! methods {
    ($($name:ident $(<$generic:ident>)? ($writer:ident $(, $arg:tt: $type:ty)*) -> $output:ty = $body:expr;)*) => {$(
        fn $name $(<$generic: Serialize + ?Sized>)? (self $(, $arg: $type)*) -> Result<$output, fmt::Error> {
            let $writer = self;
            $body
        }
    )*};
}

type Never = Impossible<(), fmt::Error>;
type Name = &'static str;

impl ser::Serializer for &mut Writer {
    type Ok = ();
    type Error = fmt::Error;
    type SerializeSeq = Self;
    type SerializeTuple = Self;
    type SerializeMap = Self;
    type SerializeStruct = Self;
    type SerializeTupleStruct = Never;
    type SerializeTupleVariant = Never;
    type SerializeStructVariant = Never;

    methods! {
        serialize_unit(it) -> () = it.start(b"").put(b"null");
        serialize_none(it) -> () = it.serialize_unit();
        serialize_some<T>(it, value: &T) -> () = value.serialize(it);
        serialize_newtype_struct<T>(it, _: Name, value: &T) -> () = value.serialize(it);
        serialize_bool(it, value: bool) -> () = it.start(b"").put(if value { b"true" } else { b"false" });
        serialize_u8(it, value: u8) -> () = it.serialize_u64(value.into());
        serialize_u16(it, value: u16) -> () = it.serialize_u64(value.into());
        serialize_u32(it, value: u32) -> () = it.serialize_u64(value.into());
        serialize_u64(it, value: u64) -> () = write!(it.start(b""), "{value}");
        serialize_f64(it, dollars: f64) -> () = it.serialize_u64(Usd::new(dollars).0).and(it.put(b"e-12"));
        serialize_bytes(it, json: &[u8]) -> () = it.start(b"").put(json);
        serialize_seq(it, _: Option<usize>) -> Self = Ok(it.start(b"["));
        serialize_tuple(it, _: usize) -> Self = Ok(it.start(b"["));
        serialize_map(it, _: Option<usize>) -> Self = Ok(it.start(b"{"));
        serialize_struct(it, _: Name, _: usize) -> Self = Ok(it.start(b"{"));

        serialize_i8(_it, _: i8) -> () = Err(fmt::Error);
        serialize_i16(_it, _: i16) -> () = Err(fmt::Error);
        serialize_i32(_it, _: i32) -> () = Err(fmt::Error);
        serialize_i64(_it, _: i64) -> () = Err(fmt::Error);
        serialize_f32(_it, _: f32) -> () = Err(fmt::Error);
        serialize_char(_it, _: char) -> () = Err(fmt::Error);
        serialize_unit_struct(_it, _: Name) -> () = Err(fmt::Error);
        serialize_unit_variant(_it, _: Name, _: u32, _: Name) -> () = Err(fmt::Error);
        serialize_newtype_variant<T>(_it, _: Name, _: u32, _: Name, _: &T) -> () = Err(fmt::Error);
        serialize_tuple_struct(_it, _: Name, _: usize) -> Never = Err(fmt::Error);
        serialize_tuple_variant(_it, _: Name, _: u32, _: Name, _: usize) -> Never = Err(fmt::Error);
        serialize_struct_variant(_it, _: Name, _: u32, _: Name, _: usize) -> Never = Err(fmt::Error);
    }

    fn serialize_str(self, text: &str) -> fmt::Result {
        write::string(&mut self.start(b"").0, text);
        Ok(())
    }

    /// So that [`Json`](super::Json) hands over its text as it is.
    fn is_human_readable(&self) -> bool {
        false
    }
}

macro_rules! lists {
    ($($trait:ident)*) => {$(
        impl ser::$trait for &mut Writer {
            type Ok = ();
            type Error = fmt::Error;

            methods!(end(it) -> () = it.put(b"]"););

            fn serialize_element<T: Serialize + ?Sized>(&mut self, item: &T) -> fmt::Result {
                item.serialize(&mut **self)
            }
        }
    )*};
}

lists!(SerializeSeq SerializeTuple);

impl ser::SerializeMap for &mut Writer {
    type Ok = ();
    type Error = fmt::Error;

    methods!(end(it) -> () = it.put(b"}"););

    fn serialize_key<T: Serialize + ?Sized>(&mut self, key: &T) -> fmt::Result {
        key.serialize(&mut **self).and(self.put(b":"))
    }

    fn serialize_value<T: Serialize + ?Sized>(&mut self, value: &T) -> fmt::Result {
        value.serialize(&mut **self)
    }
}

impl ser::SerializeStruct for &mut Writer {
    type Ok = ();
    type Error = fmt::Error;

    methods!(end(it) -> () = it.put(b"}"););

    fn serialize_field<T: Serialize + ?Sized>(&mut self, key: Name, value: &T) -> fmt::Result {
        self.key(key);
        value.serialize(&mut **self)
    }
}
