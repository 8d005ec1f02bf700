//! The byte link to a gateway, which has the network, the API key and the user's console.
//!
//! A frame is a kind, a 16-bit little-endian length, and at most [`PIECE`] bytes. The gateway only
//! ever answers a question, so the device needs no receive queue.

use embedded_io::{Read, ReadExactError, Write};

/// The most bytes in one frame.
pub const PIECE: usize = 256;

/// The kinds of frame.
pub mod frame {
    /// Starts a POST to this path, and drops any response under way.
    pub const POST: u8 = b'P';
    /// The name of a header.
    pub const NAME: u8 = b'N';
    /// Its value.
    pub const VALUE: u8 = b'V';
    /// More of the body, in either direction.
    pub const BODY: u8 = b'B';
    /// Asks for more of the response: `STATUS`, `BODY`, `END`, `FAILED` or `NOTHING`.
    pub const READ: u8 = b'R';
    /// The status as 16 bits, then the headers as lines of `name:value`.
    pub const STATUS: u8 = b'S';
    /// The response is whole.
    pub const END: u8 = b'E';
    /// The connection broke, for this reason.
    pub const FAILED: u8 = b'F';
    /// Nothing has come.
    pub const NOTHING: u8 = b'0';
    /// Asks for the user's next message: `TEXT`, or `NOTHING` when there will be none.
    pub const LISTEN: u8 = b'L';
    /// Text from the user, or for the user.
    pub const TEXT: u8 = b'T';
    /// The text since the latest `POST` is void.
    pub const DISCARD: u8 = b'X';
    /// The run is over, with the stop of this name.
    pub const DONE: u8 = b'D';
    /// The size of buffer that the run would have needed, as 32 bits.
    pub const NEEDED: u8 = b'+';
    /// The bytes of state, and of stack ever used, as 32 bits each.
    pub const MEMORY: u8 = b'M';
}

/// The link failed, or the gateway broke its rules.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Broken;

/// Frames over any `embedded-io` port.
#[derive(Debug)]
pub struct Link<P>(pub P);

impl<P: Read + Write> Link<P> {
    /// Sends `payload` in as many frames as it takes, and at least one.
    pub fn send(&mut self, kind: u8, mut payload: &[u8]) -> Result<(), Broken> {
        loop {
            let (piece, rest) = payload.split_at_checked(PIECE).unwrap_or((payload, &[]));
            let [low, high] = (piece.len() as u16).to_le_bytes();
            self.0.write_all(&[kind, low, high]).map_err(|_| Broken)?;
            self.0.write_all(piece).map_err(|_| Broken)?;
            if rest.is_empty() {
                return Ok(());
            }
            payload = rest;
        }
    }

    /// Sends a question, and receives the kind and payload of its answer.
    pub fn ask<'p>(
        &mut self,
        question: u8,
        piece: &'p mut [u8; PIECE],
    ) -> Result<(u8, &'p [u8]), Broken> {
        self.send(question, b"")?;
        self.0.flush().map_err(|_| Broken)?;
        let mut header = [0; 3];
        self.0.read_exact(&mut header)?;
        let [kind, len @ ..] = header;
        let payload = piece.get_mut(..u16::from_le_bytes(len).into()).ok_or(Broken)?;
        self.0.read_exact(payload)?;
        Ok((kind, payload))
    }
}

impl<E> From<ReadExactError<E>> for Broken {
    fn from(_: ReadExactError<E>) -> Self {
        Self
    }
}
