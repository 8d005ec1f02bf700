//! One attempt: a request on its way, and its response fed to the machine.

use std::sync::Arc;
use std::task::{Context, Poll, ready};
use std::time::Duration;

use futures_util::future::{self, BoxFuture};
use futures_util::stream::{self, BoxStream};
use futures_util::{FutureExt, StreamExt};
use http::HeaderValue;
use toolturn::Attempt;
use toolturn::host::Endpoint;

use crate::transport::{Bytes, Request, Response, Transport};
use crate::{BoxError, Conversation};

/// How far the end of a body may lag behind the end of its reply before the connection is closed.
const LINGER: Duration = Duration::from_secs(1);
const LINGER_CHUNKS: usize = 8;

type Sending = BoxFuture<'static, Result<Response, BoxError>>;
type Body = BoxStream<'static, Result<Bytes, BoxError>>;

/// A [`Transport`] as a trait object.
pub(crate) trait AnyTransport: Send + Sync {
    /// Runs none of the host's code until the future is polled.
    fn start(self: Arc<Self>, request: Request) -> Sending;
}

impl<T: Transport> AnyTransport for T {
    fn start(self: Arc<Self>, request: Request) -> Sending {
        Box::pin(async move { self.send(request).await })
    }
}

pub(crate) struct Exchange {
    pub attempt: Attempt,
    phase: Phase,
}

enum Phase {
    Sending(Sending),
    Receiving(Body),
}

impl Exchange {
    pub fn start(
        attempt: Attempt,
        request: toolturn::Request,
        endpoint: &Endpoint,
        transport: Arc<dyn AnyTransport>,
    ) -> Self {
        let sending = match sign(request, endpoint) {
            Ok(request) => transport.start(request),
            Err(error) => Box::pin(async { Err(error.into()) }),
        };
        Self { attempt, phase: Phase::Sending(sending) }
    }

    /// Hands the machine the next piece of the response, and says whether more is wanted.
    pub fn poll_piece(&mut self, conversation: &Conversation, cx: &mut Context) -> Poll<bool> {
        let wants_more = ready!(self.try_piece(conversation, cx)).unwrap_or_else(|error| {
            conversation.lock().machine.fail(self.attempt, &with_causes(&*error));
            false
        });
        Poll::Ready(wants_more)
    }

    fn try_piece(
        &mut self,
        conversation: &Conversation,
        cx: &mut Context,
    ) -> Poll<Result<bool, BoxError>> {
        let wants_more = match &mut self.phase {
            Phase::Sending(sending) => {
                let (head, body) = ready!(sending.poll_unpin(cx))?.into_parts();
                self.phase = Phase::Receiving(body);
                let headers = head.headers.iter();
                let headers =
                    headers.filter_map(|(name, value)| Some((name.as_str(), value.to_str().ok()?)));
                conversation.lock().machine.begin(self.attempt, head.status.into(), headers)?;
                true
            }
            Phase::Receiving(body) => match ready!(body.poll_next_unpin(cx)?) {
                Some(chunk) => {
                    let wants_more = conversation.lock().machine.feed(self.attempt, &chunk)?;
                    if !wants_more {
                        read_to_end(std::mem::replace(body, stream::empty().boxed()));
                    }
                    wants_more
                }
                None => {
                    conversation.lock().machine.end(self.attempt)?;
                    false
                }
            },
        };
        Poll::Ready(Ok(wants_more))
    }
}

/// A connection is used again only if its body was read to the end, which comes just after the
/// reply's last event.
fn read_to_end(body: Body) {
    let mut rest =
        body.take(LINGER_CHUNKS).take_while(|chunk| future::ready(chunk.is_ok())).count();
    if (&mut rest).now_or_never().is_none() {
        tokio::spawn(tokio::time::timeout(LINGER, rest));
    }
}

fn sign(request: toolturn::Request, endpoint: &Endpoint) -> Result<Request, http::Error> {
    let mut signed = http::Request::post(endpoint.url(request.path()));
    for (name, value) in request.headers() {
        signed = signed.header(name, value);
    }
    if let Some((name, key)) = endpoint.credentials() {
        let mut key = HeaderValue::try_from(key)?;
        key.set_sensitive(true);
        signed = signed.header(name, key);
    }
    signed.body(request.to_vec().into())
}

/// An HTTP client's outermost error seldom says what went wrong.
pub(crate) fn with_causes(error: &(dyn std::error::Error + 'static)) -> String {
    let chain = std::iter::successors(Some(error), |error| error.source());
    chain.map(ToString::to_string).collect::<Vec<_>>().join(": ")
}
