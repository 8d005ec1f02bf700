//! The firmware's portable part on the host, where the link costs no time.

use std::collections::VecDeque;
use std::convert::Infallible;

use toolturn::Conversation;
use toolturn::json::Sink;
use toolturn_firmware::link::{Link, PIECE};
use toolturn_firmware::{Agent, BUFFER_BYTES, Board, Exit, OPTIONS};

use super::Gateway;

/// Runs the agent, with a new conversation after each restart, until the user has no more to say.
pub fn run(gateway: &mut Gateway) {
    let link = &mut Link(Port { gateway, written: Vec::new(), readable: VecDeque::new() });
    let board = &mut Simulated::default();
    loop {
        let mut buffer = vec![0; BUFFER_BYTES];
        let conversation = &mut Conversation::with_buffer(&OPTIONS, &mut buffer).unwrap();
        let exit = Agent { conversation, link, board, piece: &mut [0; PIECE] }.run().unwrap();
        link.0.gateway.boots += 1;
        if exit == Exit::Off {
            return;
        }
    }
}

struct Port<'a> {
    gateway: &'a mut Gateway,
    written: Vec<u8>,
    readable: VecDeque<u8>,
}

impl embedded_io::ErrorType for Port<'_> {
    type Error = Infallible;
}

impl embedded_io::Read for Port<'_> {
    fn read(&mut self, bytes: &mut [u8]) -> Result<usize, Infallible> {
        Ok(std::io::Read::read(&mut self.readable, bytes).unwrap())
    }
}

impl embedded_io::Write for Port<'_> {
    fn write(&mut self, bytes: &[u8]) -> Result<usize, Infallible> {
        self.written.extend(bytes);
        Ok(bytes.len())
    }

    fn flush(&mut self) -> Result<(), Infallible> {
        self.readable.extend(self.gateway.exchange(&mut self.written));
        Ok(())
    }
}

#[derive(Default)]
struct Simulated {
    now_ms: u64,
    readings: String,
    snapshot: Option<Vec<u8>>,
}

impl Board for Simulated {
    fn now_ms(&mut self) -> u64 {
        self.now_ms += 10;
        self.now_ms
    }

    fn set_heater(&mut self, _: bool) {}

    fn record(&mut self, count: usize) -> &str {
        self.readings = "19.5 C\n".repeat(count);
        &self.readings
    }

    fn store(&mut self, write: &mut dyn FnMut(&mut dyn Sink)) {
        write(self.snapshot.insert(Vec::new()));
    }

    fn stored(&self) -> Option<&[u8]> {
        self.snapshot.as_deref()
    }
}
