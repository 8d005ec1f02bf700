//! A run: its settings, and the future and the stream that carry it out.

use std::any::Any;
use std::fmt;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, ready};

use futures_util::future::BoxFuture;
use futures_util::stream::{FusedStream, Stream};

use crate::context::HostContext;
use crate::driver::{Driver, Progress};
use crate::{
    Agent, BoxError, Conversation, Error, Event, Message, RunResult, ToolContext, ToolFailure,
};

pub(crate) type Saving<'a> = BoxFuture<'a, Result<(), BoxError>>;
type Save<'a> = Box<dyn FnMut(Conversation) -> Saving<'a> + Send + 'a>;
type Listener<'a> = Box<dyn FnMut(&Event) + Send + 'a>;

/// A run that has not begun. Await it, or turn it into a [`stream`](Self::stream).
///
/// It gives a [`RunResult`] for an answer, and when it waits for approval or results. Every other
/// stop is an [`Error::Stopped`]. Dropping the future or the stream cancels the run, and leaves a
/// conversation that can go on.
#[must_use = "a run does nothing until it is awaited or streamed"]
pub struct Run<'a> {
    pub(crate) agent: Agent,
    pub(crate) prompt: Option<Message>,
    conversation: Option<Conversation>,
    pub(crate) context: HostContext,
    pub(crate) parent: Option<ToolContext>,
    pub(crate) on_event: Option<Listener<'a>>,
    pub(crate) checkpoint: Option<Save<'a>>,
}

impl<'a> Run<'a> {
    pub(crate) fn new(agent: &Agent, prompt: Option<Message>) -> Self {
        Self {
            agent: agent.clone(),
            prompt,
            conversation: None,
            context: None,
            parent: None,
            on_event: None,
            checkpoint: None,
        }
    }

    /// Goes on with this conversation instead of a new one. It takes one run at a time.
    pub fn conversation(self, conversation: &Conversation) -> Self {
        Self { conversation: Some(conversation.clone()), ..self }
    }

    /// Hands tools a value, through [`ToolContext::get`]. It is in no schema and no snapshot.
    pub fn context(self, value: impl Any + Send + Sync) -> Self {
        Self { context: Some(Arc::new(value)), ..self }
    }

    /// Makes this a sub-agent's run: it is cancelled with the call that started it, its usage counts
    /// against that call's run, and it has that run's `context` unless it is given its own.
    pub fn parent(self, call: &ToolContext) -> Self {
        let context = self.context.or_else(|| call.host.clone());
        Self { parent: Some(call.clone()), context, ..self }
    }

    /// Calls `listener` with each event.
    pub fn on_event(self, listener: impl FnMut(&Event) + Send + 'a) -> Self {
        Self { on_event: Some(Box::new(listener)), ..self }
    }

    /// Awaits `save` before tools start, after their results, and at the end. It should store the
    /// conversation's [`snapshot`](Conversation::snapshot). If it fails, no further tool starts.
    pub fn checkpoint<F>(self, mut save: impl FnMut(Conversation) -> F + Send + 'a) -> Self
    where
        F: Future<Output = Result<(), BoxError>> + Send + 'a,
    {
        Self { checkpoint: Some(Box::new(move |at| Box::pin(save(at)))), ..self }
    }

    /// The run as a stream of events. It advances only while it is polled.
    pub fn stream(self) -> RunStream<'a> {
        RunStream { driver: self.drive(true), tool_failures: Vec::new() }
    }

    fn drive(mut self, is_streamed: bool) -> Box<Driver<'a>> {
        let conversation = self.conversation.take().unwrap_or_else(|| self.agent.conversation());
        Box::new(Driver::new(self, conversation, is_streamed))
    }
}

impl<'a> IntoFuture for Run<'a> {
    type Output = Result<RunResult, Error>;
    type IntoFuture = RunFuture<'a>;

    fn into_future(self) -> RunFuture<'a> {
        RunFuture(self.drive(false))
    }
}

/// What awaiting a [`Run`] makes. It is `Send`, and `'static` unless the run's functions borrow.
#[must_use = "futures do nothing unless polled"]
pub struct RunFuture<'a>(Box<Driver<'a>>);

impl Future for RunFuture<'_> {
    type Output = Result<RunResult, Error>;

    fn poll(mut self: Pin<&mut Self>, cx: &mut Context) -> Poll<Self::Output> {
        loop {
            match ready!(self.0.poll_progress(cx)).expect("polled after it was ready") {
                Progress::Event(_) => {}
                Progress::End(end) => return Poll::Ready(end.map(|result| *result)),
            }
        }
    }
}

/// The events of a run. The last is [`Event::Done`]; where awaiting the run would have given an
/// error, that error follows it.
#[must_use = "streams do nothing unless polled"]
pub struct RunStream<'a> {
    driver: Box<Driver<'a>>,
    tool_failures: Vec<ToolFailure>,
}

impl RunStream<'_> {
    /// The conversation, to steer it now or to go on with it later.
    pub fn conversation(&self) -> &Conversation {
        &self.driver.conversation
    }

    /// What [`RunResult::tool_failures`] would hold, once the stream has ended without an error.
    pub fn tool_failures(&self) -> &[ToolFailure] {
        &self.tool_failures
    }
}

impl Stream for RunStream<'_> {
    type Item = Result<Event, Error>;

    fn poll_next(mut self: Pin<&mut Self>, cx: &mut Context) -> Poll<Option<Self::Item>> {
        Poll::Ready(match ready!(self.driver.poll_progress(cx)) {
            Some(Progress::Event(event)) => Some(Ok(event)),
            Some(Progress::End(Err(error))) => Some(Err(error)),
            Some(Progress::End(Ok(result))) => {
                self.tool_failures = result.tool_failures;
                None
            }
            None => None,
        })
    }
}

impl FusedStream for RunStream<'_> {
    fn is_terminated(&self) -> bool {
        self.driver.is_over()
    }
}

macro_rules! opaque_debug {
    ($($name:ident)*) => {$(
        impl fmt::Debug for $name<'_> {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.debug_struct(stringify!($name)).finish_non_exhaustive()
            }
        }
    )*};
}

opaque_debug!(Run RunFuture RunStream);
