//! The options that need a cargo feature, and often a beta.
//!
//! Each `uses_` method is constant `false` without its feature, so the code behind it is not linked.

use super::{Options, Tool};
use crate::names::named_enum;

named_enum! {
    /// Who serves the Messages API. Signing requests is left to the host.
    pub enum Platform {
        /// Anthropic, or a server that imitates it.
        Direct = "direct",
        /// Google Cloud. The base URL ends in `/v1/projects/PROJECT/locations/REGION`.
        Vertex = "vertex",
        /// Amazon Bedrock's InvokeModel. The host unwraps its streams, and calls `feed_event`.
        Bedrock = "bedrock",
        /// Amazon Bedrock's Messages endpoint.
        BedrockMessages = "bedrock-messages",
    }
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Extension {
    pub name: &'static str,
    pub is_on: fn(&Options) -> bool,
    pub is_built: bool,
    pub beta: &'static str,
}

macro_rules! extensions {
    ($($name:ident: $uses:ident, $feature:literal, $beta:literal, |$options:ident| $is_on:expr;)*) => {
        impl Options<'_> {
            $(
                #[inline]
                pub(crate) fn $uses(&self) -> bool {
                    let $options = self;
                    cfg!(feature = $feature) && $is_on
                }
            )*
        }

        const EXTENSIONS: &[Extension] = &[$(Extension {
            name: stringify!($name),
            is_on: |$options| $is_on,
            is_built: cfg!(feature = $feature),
            beta: $beta,
        },)*];
    };
}

extensions! {
    platform: uses_platform, "platforms", "", |it| it.platform != Platform::Direct;
    async_tools: uses_async_tools, "async-tools", "",
        |it| it.async_tools || it.tools.iter().any(|tool| tool.background || tool.is_wait());
    tool_changes: uses_tool_changes, "tool-changes", "inline-tools-2026-09-15", |it| it.tool_changes;
    compaction: uses_compaction, "compaction", "compact-2026-09-04", |it| it.compaction;
    resumption: uses_resumption, "resumption", "resumption-2026-10-08", |it| it.resumption;
    threads: uses_threads, "threads", "message-threads-2026-08-12", |it| it.threads;
}

impl Options<'_> {
    /// Whether the options lack a beta, the `wait` tool or a path that their extensions need.
    pub(crate) fn needs_completing(&self) -> bool {
        self.uses_platform() || self.lacks_wait() || self.missing_beta().is_some()
    }

    /// The extensions that are on.
    pub(crate) fn extensions(&self) -> impl Iterator<Item = &'static Extension> {
        EXTENSIONS.iter().filter(|extension| (extension.is_on)(self))
    }

    fn lacks_wait(&self) -> bool {
        self.uses_async_tools() && !self.tools.iter().any(Tool::is_wait)
    }

    pub(crate) fn beta_names(&self) -> impl Iterator<Item = &[u8]> {
        self.betas.as_bytes().split(|&byte| byte == b',').map(<[u8]>::trim_ascii)
    }

    fn missing_beta(&self) -> Option<&'static str> {
        let is_listed =
            |beta: &str| beta.is_empty() || self.beta_names().any(|it| it == beta.as_bytes());
        self.extensions().find(|it| it.is_built && !is_listed(it.beta)).map(|it| it.beta)
    }

    /// Adds the betas and the `wait` tool.
    #[cfg(feature = "alloc")]
    pub(crate) fn complete(&mut self) -> Result<(), crate::Error> {
        while let Some(beta) = self.missing_beta() {
            let separator = if self.betas.is_empty() { "" } else { "," };
            self.betas = alloc::format!("{}{separator}{beta}", &*self.betas).into();
        }
        if self.lacks_wait() {
            let wait = Tool::from_definition(r#"{"type":"wait_20261101","name":"wait"}"#)?;
            let mut tools = self.tools.to_vec();
            tools.push(wait);
            self.tools = tools.into();
        }
        Ok(())
    }
}
