//! The agent, which starts runs and makes conversations.

use std::collections::HashMap;
use std::fmt;
use std::sync::Arc;

use toolturn::host::{self, Config, Endpoint};

use crate::exchange::AnyTransport;
use crate::{AgentBuilder, Conversation, Error, Message, Options, Run, RunStream, Tool};

/// Options, tools and a transport. It never changes, and its clones share it between tasks.
#[derive(Clone)]
pub struct Agent(pub(crate) Arc<Parts>);

/// Parses an answer as the type that its schema came from.
pub(crate) type CheckOutput = fn(&str) -> Result<(), serde_json::Error>;

pub(crate) struct Parts {
    pub config: Config,
    pub endpoint: Endpoint,
    pub transport: Arc<dyn AnyTransport>,
    pub tools: HashMap<String, Tool>,
    pub check_output: Option<CheckOutput>,
    #[cfg(feature = "tracing")]
    pub trace: crate::trace::Settings,
}

impl Agent {
    /// Starts to build an agent for this model.
    pub fn builder(model: impl Into<String>) -> AgentBuilder {
        AgentBuilder::new(model.into())
    }

    /// A run that says `prompt` and goes on until the model is done. Await it, or stream it.
    pub fn run<'a>(&self, prompt: impl Into<Message>) -> Run<'a> {
        Run::new(self, Some(prompt.into()))
    }

    /// Short for `run(prompt).stream()`.
    pub fn stream(&self, prompt: impl Into<Message>) -> RunStream<'static> {
        self.run(prompt).stream()
    }

    /// A run that takes up a conversation where it stopped, with a fresh allowance.
    pub fn resume<'a>(&self, conversation: &Conversation) -> Run<'a> {
        Run::new(self, None).conversation(conversation)
    }

    /// An empty conversation.
    pub fn conversation(&self) -> Conversation {
        let machine = host::Conversation::new(&self.0.config);
        Conversation::new(machine.expect("the options were checked when the agent was built"))
    }

    /// A conversation from its [`snapshot`](Conversation::snapshot), under this agent's policy.
    pub fn restore(&self, snapshot: &[u8]) -> Result<Conversation, Error> {
        Ok(Conversation::new(host::Conversation::restore(&self.0.config, snapshot)?))
    }

    /// A conversation from the JSON of an existing history.
    pub fn import(&self, messages: impl AsRef<[u8]>) -> Result<Conversation, Error> {
        Ok(Conversation::new(host::Conversation::from_messages(&self.0.config, messages.as_ref())?))
    }

    /// The options.
    pub fn options(&self) -> &Options<'static> {
        self.0.config.options()
    }
}

impl fmt::Debug for Agent {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Agent").field("model", &self.options().model).finish_non_exhaustive()
    }
}
