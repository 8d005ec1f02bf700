//! A tool: what the model is told, and the host's policy for running it.

use core::ops::Range;

use super::{Held, Text};
use crate::error::{Cause, Error};
use crate::json::value::range_in;
use crate::json::{Kind, Value};
use crate::names::named_enum;

named_enum! {
    /// Whether a call needs someone's consent.
    pub enum Approval {
        /// It runs at once.
        Never = "never",
        /// It is held until `approve` or `deny`.
        Always = "always",
        /// The host looks at each call first, in a [`Review`](crate::Step::Review) step.
        Review = "review",
    }
}

#[derive(Clone, Debug)]
pub(crate) enum Definition<'a> {
    /// Written out by the dialect.
    Custom { name: Text<'a>, description: Text<'a>, input_schema: Text<'a> },
    /// Sent as it is. The ranges lie in `json`.
    Wire { json: Text<'a>, name: Range<usize>, schema: Range<usize>, runs: Runs },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Runs {
    OnClient,
    AsToolset,
    /// The core itself waits.
    AsWait,
    OnServer,
}

/// A tool: what the model is told, and the host's policy for running it.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Tool<'a> {
    pub(crate) definition: Definition<'a>,
    /// Has the provider constrain the input to the schema. Input is checked here either way.
    pub strict: bool,
    /// A JSON object of further fields for a custom tool's definition, passed through.
    pub extra: Text<'a>,
    /// Whether a call needs consent.
    pub approval: Approval,
    /// Runs alone, after the calls before it and before those after it.
    pub exclusive: bool,
    /// Is safe to run twice, so a call that a crash interrupted runs again.
    pub idempotent: bool,
    /// Is meant to be called again and again, so `max_repeats` does not count it.
    pub polls: bool,
    /// Is safe to stop midway, so a message that interrupts aborts it.
    pub cancellable: bool,
    /// May start before the reply has ended. Needs `idempotent`.
    pub eager: bool,
    /// Lets the model go on while it runs: the model is told `running`, and gets the result later.
    pub background: bool,
    /// Aborts a call after this long.
    pub timeout_ms: Option<u32>,
    /// Overrides the option of the same name.
    pub max_result_bytes: Option<usize>,
}

impl<'a> Tool<'a> {
    /// A custom tool. As a `const fn` over borrowed text, it can stay in flash.
    pub const fn new(name: &'a str, description: &'a str, input_schema: &'a str) -> Self {
        use Held::Borrowed;
        Self::custom(Borrowed(name), Borrowed(description), Borrowed(input_schema))
    }

    /// As [`new`](Self::new), for text that may be owned.
    pub const fn custom(name: Text<'a>, description: Text<'a>, input_schema: Text<'a>) -> Self {
        Self::with(Definition::Custom { name, description, input_schema })
    }

    /// A tool that the host runs, from any wire definition: `bash`, a toolset, a custom tool.
    pub fn from_definition(json: impl Into<Text<'a>>) -> Result<Self, Error> {
        Self::from_wire(json.into(), false)
    }

    /// A tool that the provider runs, such as web search, from its wire definition.
    pub fn server(json: impl Into<Text<'a>>) -> Result<Self, Error> {
        Self::from_wire(json.into(), true)
    }

    fn from_wire(json: Text<'a>, on_server: bool) -> Result<Self, Error> {
        const CLIENT_TYPES: [&[u8]; 6] =
            [b"custom", b"function", b"bash_", b"text_editor_", b"memory_", b"computer_"];
        let definition = Cause::BadDefinition.parse(json.as_bytes(), Kind::Object)?;
        let fields = definition.get("function").unwrap_or(definition);
        let [name, schema, parameters] = fields.pick(&["name", "input_schema", "parameters"]);
        let kind = definition.text_at("type").raw();
        let toolset = kind.windows(9).position(|part| part == b"_toolset_");
        let on_client = kind.is_empty()
            || toolset.is_some()
            || CLIENT_TYPES.iter().any(|prefix| kind.starts_with(prefix));
        Cause::NeedsHandler.unless(!(on_server && on_client))?;
        Cause::ToolNotBuilt.unless(cfg!(feature = "toolsets") || toolset.is_none())?;
        let (name, runs) = match toolset {
            Some(end) => (kind.get(..end).unwrap_or_default(), Runs::AsToolset),
            None if kind.starts_with(b"wait_") => (name.text().raw(), Runs::AsWait),
            None if on_server => (name.text().raw(), Runs::OnServer),
            None => (name.text().raw(), Runs::OnClient),
        };
        Cause::BadDefinition.unless(on_server || !name.is_empty())?;
        let schema = if schema.is_null() { parameters } else { schema };
        let (name, schema) = (range_in(name, json.as_bytes()), schema.range_in(json.as_bytes()));
        Ok(Self::with(Definition::Wire { json, name, schema, runs }))
    }

    const fn with(definition: Definition<'a>) -> Self {
        Self {
            definition,
            strict: false,
            extra: Held::Borrowed("{}"),
            approval: Approval::Never,
            exclusive: false,
            idempotent: false,
            polls: false,
            cancellable: false,
            eager: false,
            background: false,
            timeout_ms: None,
            max_result_bytes: None,
        }
    }

    /// The tool's name, or the toolset's.
    pub fn name(&self) -> &str {
        match &self.definition {
            Definition::Custom { name, .. } => name,
            Definition::Wire { json, name, .. } => json.get(name.clone()).unwrap_or_default(),
        }
    }

    /// The JSON Schema of the input, unless the provider defines it.
    pub fn input_schema(&self) -> Option<&str> {
        match &self.definition {
            Definition::Custom { input_schema, .. } => Some(input_schema.trim_ascii()),
            Definition::Wire { json, schema, .. } => {
                json.get(schema.clone()).filter(|schema| !schema.is_empty())
            }
        }
    }

    /// Whether the provider runs it.
    pub const fn is_server(&self) -> bool {
        matches!(self.definition, Definition::Wire { runs: Runs::OnServer, .. })
    }

    /// Whether it stands for a set of tools, such as `computer` or `browser`.
    pub const fn is_toolset(&self) -> bool {
        cfg!(feature = "toolsets")
            && matches!(self.definition, Definition::Wire { runs: Runs::AsToolset, .. })
    }

    pub(crate) const fn is_wait(&self) -> bool {
        matches!(self.definition, Definition::Wire { runs: Runs::AsWait, .. })
    }

    /// Whether a toolset's definition has turned this member off.
    pub(crate) fn disables(&self, member: &str) -> bool {
        self.wire_fields().at("configs").at(member).at("enabled").as_bool() == Some(false)
    }

    /// The fields that the host wrote as JSON.
    pub(crate) fn wire_fields(&self) -> Value<'_> {
        match &self.definition {
            Definition::Custom { .. } => Value::of_text(&self.extra),
            Definition::Wire { json, .. } => Value::of_text(json),
        }
    }
}

macro_rules! flag_setters {
    ($($flag:ident)*) => {
        impl Tool<'_> {
            $(
                #[doc = concat!("Sets [`", stringify!($flag), "`](field@Self::", stringify!($flag), ").")]
                #[must_use]
                pub const fn $flag(mut self) -> Self {
                    self.$flag = true;
                    self
                }
            )*

            /// Sets [`approval`](field@Self::approval).
            #[must_use]
            pub const fn approval(mut self, approval: Approval) -> Self {
                self.approval = approval;
                self
            }

            /// Sets [`timeout_ms`](field@Self::timeout_ms).
            #[must_use]
            pub const fn timeout_ms(mut self, timeout_ms: u32) -> Self {
                self.timeout_ms = Some(timeout_ms);
                self
            }
        }
    };
}

flag_setters!(strict exclusive idempotent polls cancellable eager background);
