//! Reading HTTP/1.1 requests.

use std::io::{self, BufRead, Read, Write};

use httparse::Status;
use serde_json::{Map, Value, json};

const MAX_HEAD: u64 = 64 << 10;
const MAX_HEADERS: usize = 128;
/// Twice the API's own limit.
const MAX_BODY: u64 = 64 << 20;

/// A request as it arrived.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Request {
    /// The HTTP method.
    pub method: String,
    /// The path, with its query.
    pub path: String,
    /// Names in lower case, and values.
    pub headers: Vec<(String, String)>,
    /// The body's exact bytes.
    pub body: Vec<u8>,
}

impl Request {
    /// The value of the header with this lower-case name.
    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers.iter().find(|(key, _)| key == name).map(|(_, value)| value.as_str())
    }

    pub(crate) fn header_is(&self, name: &str, value: &str) -> bool {
        self.header(name).is_some_and(|found| found.eq_ignore_ascii_case(value))
    }

    pub(crate) fn to_json(&self) -> Value {
        let headers: Map<_, _> =
            self.headers.iter().map(|(name, value)| (name.clone(), json!(value))).collect();
        json!({"path": self.path, "headers": headers, "body": String::from_utf8_lossy(&self.body)})
    }

    /// The next request, or `None` if the client has closed the connection.
    pub(crate) fn read(input: &mut impl BufRead, mut out: impl Write) -> io::Result<Option<Self>> {
        if input.fill_buf()?.is_empty() {
            return Ok(None);
        }
        let mut request = Self::from_head(&lines_until_blank(input)?)?;
        if request.header_is("expect", "100-continue") {
            out.write_all(b"HTTP/1.1 100 Continue\r\n\r\n")?;
        }
        if request.header_is("transfer-encoding", "chunked") {
            request.read_chunks(input)?;
        } else if let Some(length) = request.header("content-length") {
            let length = length.parse().map_err(|_| invalid("content-length is not a number"))?;
            request.read_body(input, length)?;
        }
        Ok(Some(request))
    }

    fn from_head(head: &[u8]) -> io::Result<Self> {
        let mut headers = [httparse::EMPTY_HEADER; MAX_HEADERS];
        let mut parsed = httparse::Request::new(&mut headers);
        parsed.parse(head).map_err(invalid)?;
        let headers = parsed.headers.iter().map(|header| {
            (header.name.to_ascii_lowercase(), String::from_utf8_lossy(header.value).into())
        });
        Ok(Self {
            method: parsed.method.unwrap_or_default().into(),
            path: parsed.path.unwrap_or_default().into(),
            headers: headers.collect(),
            body: Vec::new(),
        })
    }

    fn read_chunks(&mut self, input: &mut impl BufRead) -> io::Result<()> {
        loop {
            let mut line = Vec::new();
            input.take(MAX_HEAD).read_until(b'\n', &mut line)?;
            let Ok(Status::Complete((_, length))) = httparse::parse_chunk_size(&line) else {
                return Err(invalid("a chunk has no size"));
            };
            self.read_body(input, length)?;
            lines_until_blank(input)?;
            if length == 0 {
                return Ok(());
            }
        }
    }

    fn read_body(&mut self, input: &mut impl Read, length: u64) -> io::Result<()> {
        if length > MAX_BODY - self.body.len() as u64 {
            return Err(invalid("the body is over 64 MiB"));
        }
        let read = input.take(length).read_to_end(&mut self.body)?;
        if read as u64 == length { Ok(()) } else { Err(invalid("the body is cut short")) }
    }
}

fn lines_until_blank(input: &mut impl BufRead) -> io::Result<Vec<u8>> {
    let (mut input, mut lines) = (input.take(MAX_HEAD), Vec::new());
    loop {
        let start = lines.len();
        if input.read_until(b'\n', &mut lines)? == 0 {
            return Err(invalid("the head is cut short or over 64 KiB"));
        }
        if lines[start..].trim_ascii().is_empty() {
            return Ok(lines);
        }
    }
}

fn invalid(cause: impl ToString) -> io::Error {
    io::Error::new(io::ErrorKind::InvalidData, cause.to_string())
}
