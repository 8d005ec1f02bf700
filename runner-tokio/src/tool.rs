//! A tool: its definition and policy, which the machine keeps, and the functions that serve it.

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use futures_util::future::BoxFuture;
use schemars::JsonSchema;
use schemars::generate::SchemaSettings;
use serde::de::DeserializeOwned;
use toolturn::Approval;

use crate::{BoxError, Error, IntoToolResult, ToolContext, ToolResult};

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
        Self::from_schema(name, description, schema_of::<I>(), run)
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
        let (name, description) = (name.into().into(), description.into().into());
        let definition = toolturn::Tool::custom(name, description, input_schema.to_string().into());
        Self::served(definition, run)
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
        Ok(Self { definition, run: None, needs_approval: None })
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
        Self { definition, run: Some(run), needs_approval: None }
    }

    /// The tool's name, or the toolset's.
    pub fn name(&self) -> &str {
        self.definition.name()
    }

    /// Holds every call until [`approve`](crate::Conversation::approve) or
    /// [`deny`](crate::Conversation::deny).
    #[must_use]
    pub fn approval(mut self) -> Self {
        self.definition.approval = Approval::Always;
        self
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
        self.definition.approval = Approval::Review;
        self.needs_approval = Some(handler(is_needed, Ok));
        self
    }

    /// Aborts a call after this long.
    #[must_use]
    pub fn timeout(mut self, timeout: Duration) -> Self {
        let millis = timeout.as_nanos().div_ceil(1_000_000);
        self.definition.timeout_ms = Some(millis.try_into().unwrap_or(u32::MAX));
        self
    }

    /// Overrides the option of the same name.
    #[must_use]
    pub fn max_result_bytes(mut self, bytes: usize) -> Self {
        self.definition.max_result_bytes = Some(bytes);
        self
    }

    /// Adds the fields of a JSON object, such as `input_examples`, to a custom tool's definition.
    #[must_use]
    pub fn extra(mut self, fields: impl ToString) -> Self {
        self.definition.extra = fields.to_string().into();
        self
    }
}

macro_rules! flags {
    ($($flag:ident)*) => {
        impl Tool {$(
            #[doc = concat!("Sets [`", stringify!($flag), "`](field@toolturn::Tool::", stringify!($flag), ").")]
            #[must_use]
            pub fn $flag(mut self) -> Self {
                self.definition.$flag = true;
                self
            }
        )*}
    };
}

flags!(strict exclusive idempotent polls cancellable eager background);

impl fmt::Debug for Tool {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.definition.fmt(f)
    }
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

/// The schema of `T`, less what would only cost tokens.
pub(crate) fn schema_of<T: JsonSchema>() -> String {
    let settings = SchemaSettings::draft2020_12().with(|settings| settings.meta_schema = None);
    let mut schema = settings.into_generator().into_root_schema_for::<T>();
    schema.remove("title");
    schema.as_value().to_string()
}
