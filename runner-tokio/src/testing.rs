//! A scripted model in place of the API, for tests that need no network and no key.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use futures_util::{StreamExt, stream};
use toolturn::testing::Ending;
pub use toolturn::testing::{Call, Fault, Reply, ScriptError, ScriptedModel};

use crate::BoxError;
use crate::transport::{Request, Response, Transport};

/// A transport that plays a [`ScriptedModel`] in process. Its clones share the model.
#[derive(Clone, Debug)]
pub struct Scripted(Arc<Mutex<ScriptedModel>>);

impl Scripted {
    /// Gives these replies in order.
    pub fn new(replies: impl IntoIterator<Item = impl Into<Reply>>) -> Self {
        ScriptedModel::new(replies).into()
    }

    /// Plays a script that is written as JSON.
    pub fn from_json(script: &str) -> Result<Self, ScriptError> {
        ScriptedModel::from_json(script).map(Into::into)
    }

    /// The body of every request so far.
    pub fn requests(&self) -> Vec<String> {
        self.model().requests().into()
    }

    fn model(&self) -> MutexGuard<'_, ScriptedModel> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl From<ScriptedModel> for Scripted {
    fn from(model: ScriptedModel) -> Self {
        Self(Arc::new(Mutex::new(model)))
    }
}

impl Transport for Scripted {
    async fn send(&self, request: Request) -> Result<Response, BoxError> {
        let reply = self.model().respond(request.body());
        let chunks = stream::iter(reply.chunks).map(|chunk| Ok(chunk.into()));
        let body = match reply.ending {
            Ending::Complete => chunks.boxed(),
            Ending::Drop => chunks.chain(stream::iter([Err("connection reset".into())])).boxed(),
            Ending::Stall => chunks.chain(stream::pending()).boxed(),
        };
        let mut response = http::Response::builder().status(reply.status);
        for (name, value) in reply.headers {
            response = response.header(name, value);
        }
        Ok(response.body(body)?)
    }
}
