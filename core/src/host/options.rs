//! Options from JSON. An option that is added here has reached every language.

use alloc::format;
use alloc::string::String;
use alloc::vec::Vec;
use core::fmt;

use super::Json;
use crate::json::{Kind, Value};
use crate::schema::decimal::Decimal;
use crate::{
    Approval, Dialect, Held, OnFull, OnLimit, Options, Platform, Prices, System, Text, Tool,
    ToolChoice, Usd,
};

/// The end of a sentence that starts with the option's name.
type Read<T> = Result<T, String>;

/// Sets the options that the members of `object` name.
pub(super) fn read(options: &mut Options<'static>, object: Value) -> Result<(), String> {
    let blame = |name: &str, why: &str| format!("`{name}` {why}");
    read_members(object, &mut |name, value| set(options, name, value), blame)
}

trait FromJson: Sized {
    fn read(value: Value) -> Read<Self>;
}

fn expect<T>(value: Option<T>, what: &str) -> Read<T> {
    value.ok_or_else(|| format!("must be {what}"))
}

/// Hands each member to `set`, and gives the name of one that it refuses to `blame`.
fn read_members(
    object: Value,
    set: &mut dyn FnMut(&str, Value) -> Read<()>,
    blame: fn(&str, &str) -> String,
) -> Read<()> {
    for (name, value) in object.members() {
        let name = name.decoded();
        set(&name, value).map_err(|why| blame(&name, &why))?;
    }
    Ok(())
}

fn blame_part(name: &str, why: &str) -> String {
    format!("has a `{name}` that {why}")
}

fn raw(value: Value) -> Text<'static> {
    Json::of(value).0.into()
}

struct Listed<'a>(&'a [&'a str]);

impl fmt::Display for Listed<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut separator = "";
        self.0
            .iter()
            .try_for_each(|name| write!(f, "{}{name}", core::mem::replace(&mut separator, ", ")))
    }
}

/// Where `name` stands among the `known`.
fn index_of(name: &str, known: &[&str]) -> Read<usize> {
    fn letters(name: &str) -> impl Iterator<Item = u8> {
        name.bytes().filter(|&byte| byte != b'_').map(|byte| byte.to_ascii_lowercase())
    }
    known.iter().position(|known| *known == name).ok_or_else(|| {
        match known.iter().find(|known| letters(known).eq(letters(name))) {
            Some(meant) => format!("is unknown: write `{meant}`"),
            None => format!("is unknown; these are known: {}", Listed(known)),
        }
    })
}

/// Something that a member of a JSON object can set.
trait Field {
    fn set(&mut self, value: Value) -> Read<()>;
}

impl<T: FromJson> Field for T {
    fn set(&mut self, value: Value) -> Read<()> {
        T::read(value).map(|read| *self = read)
    }
}

/// Text that is JSON itself.
struct Raw<'a, T>(&'a mut T);

impl<T: From<Text<'static>>> Field for Raw<'_, T> {
    fn set(&mut self, value: Value) -> Read<()> {
        *self.0 = raw(value).into();
        Ok(())
    }
}

/// Text that may be given as a list.
struct Joined<'a>(&'a mut Text<'static>);

impl Field for Joined<'_> {
    fn set(&mut self, value: Value) -> Read<()> {
        if value.kind() != Kind::Array {
            return self.0.set(value);
        }
        let mut joined = String::new();
        for name in Held::<[Text]>::read(value)?.iter() {
            joined += if joined.is_empty() { "" } else { "," };
            joined += name;
        }
        *self.0 = joined.into();
        Ok(())
    }
}

/// Sets the field that has the member's name, unless that is `null`. The `other` names are read
/// elsewhere.
macro_rules! read_member {
    ($target:ident, $name:ident, $value:ident;
        $($field:ident $(as $form:ident)?),* ; $($other:literal)*) => {{
        let index = index_of($name, &[$(stringify!($field),)* $($other,)*])?;
        let fields: &mut [&mut dyn Field] = &mut [$(&mut read_member!(@field $target.$field $(, $form)?)),*];
        fields.get_mut(index).filter(|_| !$value.is_null()).map_or(Ok(()), |field| field.set($value))
    }};
    (@field $place:expr) => { $place };
    (@field $place:expr, $form:ident) => { $form(&mut $place) };
}

fn set(options: &mut Options<'static>, name: &str, value: Value) -> Read<()> {
    read_member!(options, name, value;
        model, dialect, system, tools, withdrawn, tool_choice, disable_parallel_tool_use,
        max_tokens, stream, cache, params as Raw, betas as Joined, api_version, max_turns, on_limit,
        max_repeats, token_budget, cost_budget, prices, deadline_ms, max_retries, idle_timeout_ms,
        abort_grace_ms, max_result_bytes, max_concurrency, output as Raw, max_output_retries,
        on_full, max_history_bytes, max_depth, platform, async_tools, tool_changes, compaction,
        resumption, threads;
    )?;
    // The API's own form of `tool_choice` carries this.
    match value.get("disable_parallel_tool_use").filter(|_| name == "tool_choice") {
        Some(serial) => options.disable_parallel_tool_use.set(serial),
        None => Ok(()),
    }
}

fn set_policy(tool: &mut Tool<'static>, name: &str, value: Value) -> Read<()> {
    read_member!(tool, name, value;
        strict, extra as Raw, approval as Flag, exclusive, idempotent, polls, cancellable, eager,
        background, timeout_ms, max_result_bytes;
        "name" "description" "input_schema" "definition" "server"
    )
}

impl FromJson for Tool<'static> {
    fn read(value: Value) -> Read<Self> {
        expect((value.kind() == Kind::Object).then_some(()), "an object")?;
        let [name, description, schema, definition, server] =
            value.pick(&["name", "description", "input_schema", "definition", "server"]);
        let wire =
            |tool: Result<Self, crate::Error>| tool.map_err(|error| format!("is refused: {error}"));
        let mut tool = match (definition.is_null(), server.is_null()) {
            (false, _) => wire(Tool::from_definition(raw(definition)))?,
            (_, false) => wire(Tool::server(raw(server)))?,
            _ => Tool::custom(
                name.text().decoded().into(),
                description.text().decoded().into(),
                raw(schema),
            ),
        };
        read_members(value, &mut |name, value| set_policy(&mut tool, name, value), blame_part)?;
        Ok(tool)
    }
}

/// An approval that may be given as a boolean.
struct Flag<'a>(&'a mut Approval);

impl Field for Flag<'_> {
    fn set(&mut self, value: Value) -> Read<()> {
        let Some(always) = value.as_bool() else { return self.0.set(value) };
        *self.0 = if always { Approval::Always } else { Approval::Never };
        Ok(())
    }
}

impl FromJson for bool {
    fn read(value: Value) -> Read<Self> {
        expect(value.as_bool(), "true or false")
    }
}

impl FromJson for Text<'static> {
    fn read(value: Value) -> Read<Self> {
        expect(value.as_str(), "a string").map(|text| text.decoded().into())
    }
}

impl<T: FromJson> FromJson for Option<T> {
    fn read(value: Value) -> Read<Self> {
        T::read(value).map(Some)
    }
}

impl<T: FromJson> FromJson for Held<'static, [T]> {
    fn read(value: Value) -> Read<Self> {
        expect((value.kind() == Kind::Array).then_some(()), "a list")?;
        let mut items = Vec::new();
        for (index, item) in value.items().enumerate() {
            items.push(T::read(item).map_err(|why| format!("item {index} {why}"))?);
        }
        Ok(items.into())
    }
}

fn whole_number(value: Value, most: u64) -> Read<u64> {
    let number = value.as_u64().filter(|&number| number <= most);
    number.ok_or_else(|| format!("must be a whole number from 0 to {most}"))
}

macro_rules! whole_numbers {
    ($($type:ty)*) => {$(
        impl FromJson for $type {
            fn read(value: Value) -> Read<Self> {
                whole_number(value, Self::MAX as u64).map(|number| number as Self)
            }
        }
    )*};
}

whole_numbers!(u32 u64 usize);

/// Where the string stands among the `names`.
fn choice(value: Value, names: &[&str]) -> Read<usize> {
    let index = names.iter().position(|name| value.is(name));
    index.ok_or_else(|| format!("must be one of: {}", Listed(names)))
}

macro_rules! named {
    ($($type:ty)*) => {$(
        impl FromJson for $type {
            fn read(value: Value) -> Read<Self> {
                choice(value, Self::NAMES).map(|index| Self::ALL[index])
            }
        }
    )*};
}

named!(Approval Dialect OnFull OnLimit Platform);

fn dollars(value: Value) -> Read<f64> {
    let amount = (value.kind() == Kind::Number).then(|| Decimal::of(value).approximate());
    expect(amount.filter(|amount| *amount >= 0.0), "a number of dollars, not below zero")
}

impl FromJson for Usd {
    fn read(value: Value) -> Read<Self> {
        dollars(value).map(Self::new)
    }
}

/// An amount that is given for a million tokens.
struct Price<'a>(&'a mut Usd);

impl Field for Price<'_> {
    fn set(&mut self, value: Value) -> Read<()> {
        dollars(value).map(|dollars| *self.0 = Usd::per_million(dollars))
    }
}

impl FromJson for Prices {
    fn read(value: Value) -> Read<Self> {
        fn set(prices: &mut Prices, name: &str, value: Value) -> Read<()> {
            read_member!(prices, name, value;
                cache_read as Price, cache_write as Price, cache_write_1h as Price; "input" "output"
            )
        }
        let (input, output) = (dollars(value.at("input")).ok(), dollars(value.at("output")).ok());
        let (input, output) = expect(
            input.zip(output),
            "an object with `input` and `output`, in dollars a million tokens",
        )?;
        let mut prices = Self::per_million(input, output);
        read_members(value, &mut |name, value| set(&mut prices, name, value), blame_part)?;
        Ok(prices)
    }
}

impl FromJson for System<'static> {
    fn read(value: Value) -> Read<Self> {
        match value.as_str() {
            Some(text) => Ok(Self::Text(text.decoded().into())),
            None => Ok(Self::Blocks(raw(value))),
        }
    }
}

impl FromJson for ToolChoice<'static> {
    fn read(value: Value) -> Read<Self> {
        let [kind, name] = value.pick(&["type", "name"]);
        match (value.as_str().unwrap_or(kind.text()).word(), name.as_str()) {
            ("auto", None) => Ok(Self::Auto),
            ("any", None) => Ok(Self::Any),
            ("none", None) => Ok(Self::None),
            ("tool" | "", Some(name)) => Ok(Self::Tool(name.decoded().into())),
            _ => expect(None, r#""auto", "any", "none" or {"type": "tool", "name": ...}"#),
        }
    }
}
