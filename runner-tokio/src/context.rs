//! What a tool knows about its call.

use std::any::Any;
use std::sync::Arc;

use tokio_util::sync::CancellationToken;

use crate::{Call, Conversation};

pub(crate) type HostContext = Option<Arc<dyn Any + Send + Sync>>;

/// The second argument of a tool or an approval function. Cheap to clone.
#[derive(Clone, Debug)]
pub struct ToolContext {
    pub(crate) call: Arc<Call>,
    pub(crate) signal: CancellationToken,
    pub(crate) host: HostContext,
    pub(crate) conversation: Conversation,
}

impl ToolContext {
    /// The call's id, which is unique in the conversation and survives a restore: a good
    /// idempotency key.
    pub fn call_id(&self) -> &str {
        &self.call.id
    }

    /// The tool's name, or the member's within its toolset.
    pub fn name(&self) -> &str {
        &self.call.name
    }

    /// The input as JSON, exactly as the model wrote it.
    pub fn raw_input(&self) -> &str {
        &self.call.input.0
    }

    /// The value given to [`Run::context`](crate::Run::context), if it is a `T`.
    pub fn get<T: Any>(&self) -> Option<&T> {
        self.host.as_deref()?.downcast_ref()
    }

    /// Fires when the call is cancelled or times out.
    ///
    /// The tool's future is then polled once more, so that it can return what it has, and dropped.
    /// Pass the signal on to work that a drop does not stop, such as a blocking task.
    pub fn signal(&self) -> &CancellationToken {
        &self.signal
    }
}
