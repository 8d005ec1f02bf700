//! How an agent is built.

use std::fmt;
use std::sync::Arc;

use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use toolturn::host::{Config, Endpoint};

use crate::agent::{CheckOutput, Parts};
use crate::exchange::AnyTransport;
use crate::{Agent, Dialect, Error, Options, Tool, Transport};

/// Builds an [`Agent`].
#[must_use]
pub struct AgentBuilder {
    options: Options<'static>,
    tools: Vec<Tool>,
    check_output: Option<CheckOutput>,
    base_url: Option<String>,
    api_key: Option<String>,
    transport: Option<Arc<dyn AnyTransport>>,
    reads_environment: bool,
    #[cfg(feature = "tracing")]
    trace: crate::trace::Settings,
}

impl AgentBuilder {
    pub(crate) fn new(model: String) -> Self {
        Self {
            options: Options::new(model),
            tools: Vec::new(),
            check_output: None,
            base_url: None,
            api_key: None,
            transport: None,
            reads_environment: true,
            #[cfg(feature = "tracing")]
            trace: Default::default(),
        }
    }

    /// Sets the system prompt.
    pub fn system(self, text: impl Into<String>) -> Self {
        Self { options: self.options.with_system(text.into()), ..self }
    }

    /// Adds a tool.
    pub fn tool(self, tool: Tool) -> Self {
        self.tools([tool])
    }

    /// Adds tools.
    pub fn tools(mut self, tools: impl IntoIterator<Item = Tool>) -> Self {
        self.tools.extend(tools);
        self
    }

    /// Sets the most replies in one run.
    pub fn max_turns(self, turns: u32) -> Self {
        self.options(|options| options.max_turns = turns)
    }

    /// Sets the wire format.
    pub fn dialect(self, dialect: Dialect) -> Self {
        self.options(|options| options.dialect = dialect)
    }

    /// Asks for the final answer as a `T`, which [`RunResult::output`](crate::RunResult::output) gives.
    /// The model is asked to mend one that breaks the schema or does not parse.
    pub fn output<T: DeserializeOwned + JsonSchema>(mut self) -> Self {
        self.check_output = Some(|json| serde_json::from_str::<T>(json).map(drop));
        let schema = crate::schema::of::<T>().as_value().to_string();
        self.options(|options| options.output = Some(schema.into()))
    }

    /// Sets any option but `tools`, which come from [`tool`](Self::tool).
    pub fn options(mut self, change: impl FnOnce(&mut Options<'static>)) -> Self {
        change(&mut self.options);
        self
    }

    /// Sets where requests go. The default is the dialect's variable, such as `ANTHROPIC_BASE_URL`,
    /// and then the provider's API.
    pub fn base_url(self, url: impl Into<String>) -> Self {
        Self { base_url: Some(url.into()), ..self }
    }

    /// Sets the key; an empty one sends none. The default is the dialect's variable, such as
    /// `ANTHROPIC_API_KEY`.
    pub fn api_key(self, key: impl Into<String>) -> Self {
        Self { api_key: Some(key.into()), ..self }
    }

    /// Sends through the host's own client. Build it with `redirect::Policy::none()`, or a redirect
    /// takes the key to another host.
    #[cfg(feature = "reqwest")]
    pub fn http_client(self, client: reqwest::Client) -> Self {
        Self { reads_environment: true, ..self.transport(crate::client::Client(client)) }
    }

    /// Sends through the host's own transport. The environment is then not read, and no key is
    /// needed.
    pub fn transport(self, transport: impl Transport) -> Self {
        Self { transport: Some(Arc::new(transport)), reads_environment: false, ..self }
    }

    /// Names the agent in its spans.
    #[cfg(feature = "tracing")]
    pub fn trace_name(mut self, name: impl Into<String>) -> Self {
        self.trace.name = Some(name.into());
        self
    }

    /// Puts the prompt, the answer and each call's input and result in the spans. They are left out
    /// otherwise, since they may be private.
    #[cfg(feature = "tracing")]
    pub fn trace_content(mut self) -> Self {
        self.trace.has_content = true;
        self
    }

    /// Checks the options, and makes the agent.
    pub fn build(self) -> Result<Agent, Error> {
        if !self.options.tools.is_empty() {
            return Err(Error::bad_option(
                "`tools` have no functions when set as an option: use `tool`",
            ));
        }
        let definitions: Vec<_> = self.tools.iter().map(|tool| tool.definition.clone()).collect();
        let config = Config::new(self.options.with_tools(definitions))?;
        let variable = |name: &str| self.reads_environment.then(|| std::env::var(name).ok())?;
        let api_key = self.api_key.as_deref().or((!self.reads_environment).then_some(""));
        let endpoint = Endpoint::new(&config, self.base_url.as_deref(), api_key, &variable)?;
        let base = endpoint.url("/").parse::<http::Uri>();
        let base = base.map_err(|why| Error::bad_option(format!("`base_url` is no URL: {why}")))?;
        Ok(Agent(Arc::new(Parts {
            config,
            endpoint,
            transport: self.transport.map_or_else(|| default_transport(&base), Ok)?,
            tools: self.tools.into_iter().map(|tool| (tool.name().into(), tool)).collect(),
            check_output: self.check_output,
            #[cfg(feature = "tracing")]
            trace: self.trace,
        })))
    }
}

#[cfg(feature = "reqwest")]
fn default_transport(base: &http::Uri) -> Result<Arc<dyn AnyTransport>, Error> {
    let client = crate::client::Client::new(base).map_err(|error| {
        let why = crate::exchange::with_causes(&*error);
        Error::bad_option(format!("the default transport cannot be set up: {why}"))
    })?;
    Ok(Arc::new(client))
}

#[cfg(not(feature = "reqwest"))]
fn default_transport(_: &http::Uri) -> Result<Arc<dyn AnyTransport>, Error> {
    Err(Error::bad_option("there is no transport: give one, or turn on the `reqwest` feature"))
}

impl fmt::Debug for AgentBuilder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("AgentBuilder").field("model", &self.options.model).finish_non_exhaustive()
    }
}
