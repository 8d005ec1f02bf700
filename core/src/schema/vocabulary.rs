//! Which keywords and references the checker understands. `lint` reads the same list.

use crate::json::value::whole_number;
use crate::json::{Kind, Str, Value};

/// What a key of a schema object means to the checker.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Keyword {
    Type,
    Enum,
    Const,
    Nullable,
    Minimum,
    Maximum,
    ExclusiveMinimum,
    ExclusiveMaximum,
    MultipleOf,
    MinLength,
    MaxLength,
    Properties,
    Required,
    AdditionalProperties,
    MinProperties,
    MaxProperties,
    Items,
    PrefixItems,
    AdditionalItems,
    MinItems,
    MaxItems,
    AllOf,
    AnyOf,
    OneOf,
    Ref,
    Id,
    /// `$defs` or `definitions`.
    Definitions,
    /// Not checked, and it hides which properties are additional.
    PatternProperties,
    /// Restricts values, but is not checked.
    Unchecked,
    /// Restricts nothing: an annotation, or a word that JSON Schema does not define.
    Other,
}

/// Searched in order, so the common ones come first.
const KEYWORDS: &[(&str, Keyword)] = &[
    ("type", Keyword::Type),
    ("description", Keyword::Other),
    ("title", Keyword::Other),
    ("properties", Keyword::Properties),
    ("required", Keyword::Required),
    ("additionalProperties", Keyword::AdditionalProperties),
    ("$ref", Keyword::Ref),
    ("default", Keyword::Other),
    ("items", Keyword::Items),
    ("enum", Keyword::Enum),
    ("const", Keyword::Const),
    ("anyOf", Keyword::AnyOf),
    ("minimum", Keyword::Minimum),
    ("maximum", Keyword::Maximum),
    ("$defs", Keyword::Definitions),
    ("format", Keyword::Unchecked),
    ("minLength", Keyword::MinLength),
    ("maxLength", Keyword::MaxLength),
    ("oneOf", Keyword::OneOf),
    ("allOf", Keyword::AllOf),
    ("pattern", Keyword::Unchecked),
    ("minItems", Keyword::MinItems),
    ("maxItems", Keyword::MaxItems),
    ("exclusiveMinimum", Keyword::ExclusiveMinimum),
    ("exclusiveMaximum", Keyword::ExclusiveMaximum),
    ("multipleOf", Keyword::MultipleOf),
    ("prefixItems", Keyword::PrefixItems),
    ("additionalItems", Keyword::AdditionalItems),
    ("minProperties", Keyword::MinProperties),
    ("maxProperties", Keyword::MaxProperties),
    ("nullable", Keyword::Nullable),
    ("definitions", Keyword::Definitions),
    ("$id", Keyword::Id),
    ("patternProperties", Keyword::PatternProperties),
    ("propertyNames", Keyword::Unchecked),
    ("uniqueItems", Keyword::Unchecked),
    ("not", Keyword::Unchecked),
    ("if", Keyword::Unchecked),
    ("contains", Keyword::Unchecked),
    ("dependencies", Keyword::Unchecked),
    ("dependentRequired", Keyword::Unchecked),
    ("dependentSchemas", Keyword::Unchecked),
    ("unevaluatedItems", Keyword::Unchecked),
    ("unevaluatedProperties", Keyword::Unchecked),
    ("$dynamicRef", Keyword::Unchecked),
    ("$recursiveRef", Keyword::Unchecked),
];

/// The names that `type` takes.
pub(crate) const TYPES: [(&str, Kind); 7] = [
    ("string", Kind::String),
    ("object", Kind::Object),
    ("integer", Kind::Number),
    ("number", Kind::Number),
    ("array", Kind::Array),
    ("boolean", Kind::Bool),
    ("null", Kind::Null),
];

/// The longest `$ref` that is followed, in bytes.
const MAX_REFERENCE: usize = 256;

impl Keyword {
    pub(crate) fn of(key: Str) -> Self {
        let raw = key.raw();
        // Few names share a length and a first byte, so few are compared in full.
        let spelt =
            |name: &[u8]| name.len() == raw.len() && name.first() == raw.first() && name == raw;
        let mut found = KEYWORDS.iter().find(|(name, _)| spelt(name.as_bytes()));
        if found.is_none() && key.has_escapes() {
            found = KEYWORDS.iter().find(|(name, _)| key.is(name));
        }
        found.map_or(Self::Other, |&(_, keyword)| keyword)
    }

    /// How a schema spells it.
    #[cfg(feature = "schema")]
    pub(crate) fn name(self) -> &'static str {
        KEYWORDS.iter().find(|&&(_, keyword)| keyword == self).map_or("", |&(name, _)| name)
    }

    /// Whether `argument` has the type that this keyword takes. If not, it is not checked.
    pub(crate) fn takes(self, argument: Value) -> bool {
        let kind = argument.kind();
        match self {
            Self::Const | Self::Definitions | Self::Other => true,
            Self::Unchecked | Self::PatternProperties => false,
            Self::Type => matches!(kind, Kind::String | Kind::Array),
            Self::Ref | Self::Id => kind == Kind::String,
            Self::Nullable => kind == Kind::Bool,
            Self::Properties => kind == Kind::Object,
            Self::AdditionalProperties | Self::AdditionalItems => {
                matches!(kind, Kind::Object | Kind::Bool)
            }
            Self::Items => matches!(kind, Kind::Object | Kind::Bool | Kind::Array),
            Self::Enum | Self::Required | Self::PrefixItems => kind == Kind::Array,
            Self::AllOf | Self::AnyOf | Self::OneOf => kind == Kind::Array,
            _ => kind == Kind::Number,
        }
    }
}

/// Whether `$schema` names a meta-schema that may give the keywords other meanings.
pub(crate) fn has_custom_dialect(root: Value) -> bool {
    let Some(address) = root.get("$schema").and_then(Value::as_str) else { return false };
    !address
        .raw()
        .split(|byte| matches!(byte, b'/' | b'\\'))
        .any(|part| part.ends_with(b"json-schema.org") || part == b"spec.openapis.org")
}

/// Whether this `$id`, below the root, changes what the references under it mean.
pub(crate) fn opens_scope(id: Value) -> bool {
    id.as_str().is_some_and(|id| !matches!(id.raw(), [] | [b'#', ..]))
}

/// The target of a reference, if that is a JSON Pointer into `root` that crosses no `$id`.
#[inline(never)]
pub(crate) fn resolve<'a>(root: Value<'a>, reference: Str) -> Option<Value<'a>> {
    let mut pointer = heapless::Vec::<u8, MAX_REFERENCE>::new();
    let mut fits = true;
    reference.unescape(&mut |bytes: &[u8]| fits &= pointer.extend_from_slice(bytes).is_ok());
    let mut segments = substitute(&mut pointer, percent_escape)?.split_mut(|&byte| byte == b'/');
    if !fits || segments.next()? != b"#" {
        return None;
    }
    segments.try_fold(root, |parent, segment| {
        let name = core::str::from_utf8(substitute(segment, tilde_escape)?).ok()?;
        if parent.kind() == Kind::Array {
            return parent.items().nth(whole_number(name.as_bytes())?.try_into().ok()?);
        }
        let [child, id] = parent.pick(&[name, "$id"]);
        let foreign = opens_scope(id) && parent.bytes().len() < root.bytes().len();
        (!foreign && !child.is_null()).then_some(child)
    })
}

/// Reads the first byte that a text stands for, and says how many bytes spell it.
type Unescape = fn(&[u8]) -> Option<(u8, usize)>;

fn substitute(text: &mut [u8], first: Unescape) -> Option<&mut [u8]> {
    let (mut read, mut written) = (0, 0);
    while read < text.len() {
        let (byte, len) = first(text.get(read..)?)?;
        *text.get_mut(written)? = byte;
        read += len;
        written += 1;
    }
    text.get_mut(..written)
}

fn percent_escape(text: &[u8]) -> Option<(u8, usize)> {
    let hex = |at: usize| char::from(*text.get(at)?).to_digit(16);
    match (*text.first()?, hex(1), hex(2)) {
        (b'%', Some(high), Some(low)) => Some(((high << 4 | low) as u8, 3)),
        (byte, ..) => Some((byte, 1)),
    }
}

fn tilde_escape(text: &[u8]) -> Option<(u8, usize)> {
    match text {
        [b'~', b'0', ..] => Some((b'~', 2)),
        [b'~', b'1', ..] => Some((b'/', 2)),
        _ => Some((*text.first()?, 1)),
    }
}
