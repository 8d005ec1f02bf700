//! How requests reach the model.

pub use bytes::Bytes;
use futures_util::stream::BoxStream;
pub use http;

use crate::BoxError;

/// A POST with its full URL. The header that holds the key is marked sensitive.
pub type Request = http::Request<Bytes>;

/// A response, whose body arrives in chunks of any size.
pub type Response = http::Response<BoxStream<'static, Result<Bytes, BoxError>>>;

/// The host's own HTTP. Any async function from a [`Request`] to a [`Response`] is one.
///
/// It should not retry, time out or follow a redirect. A response with any status is `Ok`.
/// Dropping the future or the body must abort the request.
pub trait Transport: Send + Sync + 'static {
    /// Sends the request, and returns once the response's headers are in.
    fn send(&self, request: Request) -> impl Future<Output = Result<Response, BoxError>> + Send;
}

impl<T, F> Transport for T
where
    T: Fn(Request) -> F + Send + Sync + 'static,
    F: Future<Output = Result<Response, BoxError>> + Send,
{
    fn send(&self, request: Request) -> impl Future<Output = Result<Response, BoxError>> + Send {
        self(request)
    }
}
