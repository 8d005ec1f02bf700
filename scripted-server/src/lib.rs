//! A [`ScriptedModel`] behind a loopback HTTP server, for testing a real transport.
//!
//! ```
//! use toolturn_scripted_server::{ScriptedModel, Server};
//!
//! let server = Server::start(ScriptedModel::new(["Hello."]))?;
//! assert!(server.url().starts_with("http://127.0.0.1:"));
//! # Ok::<(), std::io::Error>(())
//! ```

#![forbid(unsafe_code)]
#![warn(missing_docs)]

mod connection;
mod request;

use std::collections::HashMap;
use std::io;
use std::net::{Ipv4Addr, Shutdown, SocketAddr, TcpListener, TcpStream};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::thread::{self, JoinHandle};
use std::time::Duration;

pub use request::Request;
use socket2::{Domain, Socket, Type};
pub use toolturn::testing::ScriptedModel;

/// With the standard library's 128, a burst of connections would wait seconds for retransmits.
const BACKLOG: i32 = 4096;

/// A running server, with a thread for each connection. Dropping it closes them all.
#[derive(Debug)]
pub struct Server {
    address: SocketAddr,
    url: String,
    shared: Arc<Shared>,
    acceptor: Option<JoinHandle<()>>,
}

#[derive(Debug)]
struct Shared {
    model: Mutex<ScriptedModel>,
    requests: Mutex<Vec<Request>>,
    /// The open connections by number; `None` once the server has stopped.
    connections: Mutex<Option<HashMap<usize, Arc<TcpStream>>>>,
}

impl Server {
    /// Serves `model` on a free port of 127.0.0.1. A `POST` to any path reaches it.
    pub fn start(model: ScriptedModel) -> io::Result<Self> {
        let socket = Socket::new(Domain::IPV4, Type::STREAM, None)?;
        socket.bind(&SocketAddr::from((Ipv4Addr::LOCALHOST, 0)).into())?;
        socket.listen(BACKLOG)?;
        let listener = TcpListener::from(socket);
        let address = listener.local_addr()?;
        let shared = Arc::new(Shared {
            model: Mutex::new(model),
            requests: Mutex::default(),
            connections: Mutex::new(Some(HashMap::new())),
        });
        let acceptor = thread::Builder::new().spawn({
            let shared = Arc::clone(&shared);
            move || accept(&listener, &shared)
        })?;
        Ok(Self { address, url: format!("http://{address}"), shared, acceptor: Some(acceptor) })
    }

    /// The base URL, such as `http://127.0.0.1:40123`.
    pub fn url(&self) -> &str {
        &self.url
    }

    /// The address, for a client that speaks HTTP itself.
    pub fn address(&self) -> SocketAddr {
        self.address
    }

    /// Every request that reached the model so far, unless it was told not to record.
    pub fn requests(&self) -> Vec<Request> {
        lock(&self.shared.requests).clone()
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        let connections = lock(&self.shared.connections).take();
        for stream in connections.into_iter().flat_map(HashMap::into_values) {
            _ = stream.shutdown(Shutdown::Both);
        }
        // Only a connection wakes the acceptor, which then sees that the server has stopped.
        if let (Ok(_), Some(acceptor)) = (TcpStream::connect(self.address), self.acceptor.take()) {
            _ = acceptor.join();
        }
    }
}

fn accept(listener: &TcpListener, shared: &Arc<Shared>) {
    for (number, stream) in listener.incoming().enumerate() {
        let mut guard = lock(&shared.connections);
        let Some(connections) = guard.as_mut() else { return };
        let started = stream.and_then(|stream| {
            let (stream, shared) = (Arc::new(stream), Arc::clone(shared));
            let handle = Arc::clone(&stream);
            thread::Builder::new().spawn(move || {
                // A client that goes away in mid-response is nothing to report.
                _ = connection::serve(&stream, &shared);
                lock(&shared.connections).as_mut().map(|open| open.remove(&number));
            })?;
            connections.insert(number, handle);
            Ok(())
        });
        drop(guard);
        if let Err(error) = started {
            eprintln!("toolturn-scripted-server: cannot take a connection: {error}");
            // Out of files or threads: give open connections time to end.
            thread::sleep(Duration::from_millis(100));
        }
    }
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
