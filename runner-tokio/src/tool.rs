//! A tool: its definition and policy, which the machine keeps, and the functions that serve it.

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use futures_util::future::BoxFuture;
use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use toolturn::Approval;

use crate::{BoxError, Error, IntoToolResult, ToolContext, ToolResult, schema};

pub(crate) type Handler<T> =
    Arc<dyn Fn(ToolContext) -> BoxFuture<'static, Result<T, BoxError>> + Send + Sync>;

/// A tool that an [`Agent`](crate::Agent) offers the model.
///
/// Its function takes the parsed input and a [`ToolContext`], and each call is a tokio task of its
/// own. An error or a panic becomes an error result with its message, and the original goes to
/// [`RunResult::tool_failures`](crate::RunResult::tool_failures).
#[derive(Clone)]
pub struct Tool {
    pub(crate) definition: toolturn::Tool<'static>,
    /// What [`strict`](Self::strict) puts in its place, if the schema is derived from a type.
    strict_definition: Option<toolturn::Tool<'static>>,
    pub(crate) run: Option<Handler<ToolResult>>,
    pub(crate) needs_approval: Option<Handler<bool>>,
}

impl Tool {
    /// A tool whose input schema is that of `I`, which must be a struct with named fields, or none.
    pub fn new<I, F, O>(
        name: impl Into<String>,
        description: impl Into<String>,
        run: impl Fn(I, ToolContext) -> F + Send + Sync + 'static,
    ) -> Self
    where
        I: DeserializeOwned + JsonSchema,
        F: Future<Output = Result<O, BoxError>> + Send + 'static,
        O: IntoToolResult,
    {
        let (name, description, mut schema) = (name.into(), description.into(), schema::of::<I>());
        let tool = Self::from_schema(&name, &description, schema.as_value(), run);
        schema::make_strict(&mut schema);
        Self { strict_definition: Some(custom(name, description, schema.as_value())), ..tool }
    }

    /// A tool with a plain JSON Schema, as text or a `serde_json::Value`.
    pub fn from_schema<I, F, O>(
        name: impl Into<String>,
        description: impl Into<String>,
        input_schema: impl ToString,
        run: impl Fn(I, ToolContext) -> F + Send + Sync + 'static,
    ) -> Self
    where
        I: DeserializeOwned,
        F: Future<Output = Result<O, BoxError>> + Send + 'static,
        O: IntoToolResult,
    {
        Self::served(custom(name.into(), description.into(), input_schema), run)
    }

    /// A tool from any wire definition, such as `bash` or a toolset. A toolset's function finds the
    /// member in [`ToolContext::name`].
    pub fn from_definition<I, F, O>(
        definition: impl ToString,
        run: impl Fn(I, ToolContext) -> F + Send + Sync + 'static,
    ) -> Result<Self, Error>
    where
        I: DeserializeOwned,
        F: Future<Output = Result<O, BoxError>> + Send + 'static,
        O: IntoToolResult,
    {
        Ok(Self::served(toolturn::Tool::from_definition(definition.to_string())?, run))
    }

    /// A tool that the provider runs, such as web search, from its wire definition.
    pub fn server(definition: impl ToString) -> Result<Self, Error> {
        let definition = toolturn::Tool::server(definition.to_string())?;
        Ok(Self { definition, strict_definition: None, run: None, needs_approval: None })
    }

    fn served<I, F, O>(
        definition: toolturn::Tool<'static>,
        run: impl Fn(I, ToolContext) -> F + Send + Sync + 'static,
    ) -> Self
    where
        I: DeserializeOwned,
        F: Future<Output = Result<O, BoxError>> + Send + 'static,
        O: IntoToolResult,
    {
        let run = handler(run, |output| output?.into_tool_result());
        Self { definition, strict_definition: None, run: Some(run), needs_approval: None }
    }

    fn set(mut self, change: impl Fn(&mut toolturn::Tool<'static>)) -> Self {
        change(&mut self.definition);
        self.strict_definition.iter_mut().for_each(change);
        self
    }

    /// The tool's name, or the toolset's.
    pub fn name(&self) -> &str {
        self.definition.name()
    }

    /// Has the provider constrain the input to the schema. A derived schema is fitted to that mode:
    /// its objects take no further properties, and its numbers lose their Rust type's format and bounds.
    #[must_use]
    pub fn strict(mut self) -> Self {
        self.definition = self.strict_definition.take().unwrap_or(self.definition);
        self.set(|tool| tool.strict = true)
    }

    /// Holds every call until [`approve`](crate::Conversation::approve) or
    /// [`deny`](crate::Conversation::deny).
    #[must_use]
    pub fn approval(self) -> Self {
        self.set(|tool| tool.approval = Approval::Always)
    }

    /// Holds the calls for which `is_needed` gives true, or panics, or cannot parse the input.
    #[must_use]
    pub fn approval_if<I, F>(
        mut self,
        is_needed: impl Fn(I, ToolContext) -> F + Send + Sync + 'static,
    ) -> Self
    where
        I: DeserializeOwned,
        F: Future<Output = bool> + Send + 'static,
    {
        self.needs_approval = Some(handler(is_needed, Ok));
        self.set(|tool| tool.approval = Approval::Review)
    }

    /// Aborts a call after this long.
    #[must_use]
    pub fn timeout(self, timeout: Duration) -> Self {
        let millis = timeout.as_nanos().div_ceil(1_000_000);
        self.set(|tool| tool.timeout_ms = Some(millis.try_into().unwrap_or(u32::MAX)))
    }

    /// Overrides the option of the same name.
    #[must_use]
    pub fn max_result_bytes(self, bytes: usize) -> Self {
        self.set(|tool| tool.max_result_bytes = Some(bytes))
    }

    /// Adds the fields of a JSON object, such as `input_examples`, to a custom tool's definition.
    #[must_use]
    pub fn extra(self, fields: impl ToString) -> Self {
        self.set(|tool| tool.extra = fields.to_string().into())
    }
}

macro_rules! flags {
    ($($flag:ident)*) => {
        impl Tool {$(
            #[doc = concat!("Sets [`", stringify!($flag), "`](field@toolturn::Tool::", stringify!($flag), ").")]
            #[must_use]
            pub fn $flag(self) -> Self {
                self.set(|tool| tool.$flag = true)
            }
        )*}
    };
}

flags!(exclusive idempotent polls cancellable eager background);

impl fmt::Debug for Tool {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.definition.fmt(f)
    }
}

fn custom(name: String, description: String, schema: impl ToString) -> toolturn::Tool<'static> {
    toolturn::Tool::custom(name.into(), description.into(), schema.to_string().into())
}

fn handler<I: DeserializeOwned, F: Future + Send + 'static, T: Send + 'static>(
    function: impl Fn(I, ToolContext) -> F + Send + Sync + 'static,
    convert: impl Fn(F::Output) -> Result<T, BoxError> + Copy + Send + Sync + 'static,
) -> Handler<T> {
    Arc::new(move |context| {
        // A type can ask for more than its schema says, as a `Uuid` does.
        let started = serde_json::from_str(context.raw_input())
            .map(|input| function(input, context))
            .map_err(|error| format!("The tool did not run, since its input is invalid: {error}"));
        Box::pin(async move { convert(started?.await) })
    })
}
