//! Answering the requests of one connection.

use std::io::{self, BufReader, BufWriter, Write};
use std::net::TcpStream;

use serde_json::Value;
use toolturn::testing::{Ending, Response};

use crate::{Request, Shared, lock};

pub(crate) fn serve(stream: &TcpStream, shared: &Shared) -> io::Result<()> {
    stream.set_nodelay(true)?;
    let (mut input, mut out) = (BufReader::new(stream), BufWriter::new(stream));
    loop {
        let request = match Request::read(&mut input, stream) {
            Ok(Some(request)) => request,
            Ok(None) => return Ok(()),
            Err(error) => return whole(&mut out, 400, "", "text/plain", &format!("{error}\n")),
        };
        let last = request.header_is("connection", "close");
        let headers = cors(&request) + if last { "connection: close\r\n" } else { "" };
        match (request.method.as_str(), request.path.as_str()) {
            ("POST", _) => {
                let response = respond(shared, request);
                chunked(&mut out, &response, &headers)?;
                match response.ending {
                    Ending::Complete => {}
                    Ending::Drop => return Ok(()),
                    Ending::Stall => return io::copy(&mut input, &mut io::sink()).map(drop),
                }
            }
            ("GET", "/requests") => {
                let list: Value = lock(&shared.requests).iter().map(Request::to_json).collect();
                whole(&mut out, 200, &headers, "application/json", &list.to_string())?;
            }
            ("OPTIONS", _) => whole(&mut out, 200, &headers, "text/plain", "")?,
            _ => {
                whole(&mut out, 404, &headers, "text/plain", "POST a request, or GET /requests\n")?
            }
        }
        if last {
            return Ok(());
        }
    }
}

fn respond(shared: &Shared, request: Request) -> Response {
    let mut model = lock(&shared.model);
    let response = model.respond(&request.body);
    // The model knows whether to record; the server's record has the path and headers too.
    if !model.take_requests().is_empty() {
        lock(&shared.requests).push(request);
    }
    response
}

/// Lets a page on another loopback port use the server, and no other page.
fn cors(request: &Request) -> String {
    let Some(origin) = request.header("origin") else { return String::new() };
    let host = origin.strip_prefix("http://").and_then(|rest| rest.split(':').next());
    if !matches!(host, Some("localhost" | "127.0.0.1")) {
        return String::new();
    }
    let asked = request.header("access-control-request-headers").unwrap_or("*");
    format!(
        "access-control-allow-origin: {origin}\r\naccess-control-allow-headers: {asked}\r\n\
         access-control-expose-headers: *\r\n"
    )
}

fn whole(
    out: &mut impl Write,
    status: u16,
    headers: &str,
    kind: &str,
    body: &str,
) -> io::Result<()> {
    write!(out, "HTTP/1.1 {status} \r\n{headers}content-type: {kind}\r\n")?;
    write!(out, "content-length: {}\r\n\r\n{body}", body.len())?;
    out.flush()
}

fn chunked(out: &mut impl Write, response: &Response, headers: &str) -> io::Result<()> {
    // A fault before the first byte of the body comes before the status line too.
    if response.chunks.is_empty() && response.ending != Ending::Complete {
        return Ok(());
    }
    write!(out, "HTTP/1.1 {} \r\n{headers}", response.status)?;
    for (name, value) in &response.headers {
        write!(out, "{}\r\n", format!("{name}: {value}").replace(['\r', '\n'], " "))?;
    }
    out.write_all(b"transfer-encoding: chunked\r\n\r\n")?;
    for chunk in &response.chunks {
        write!(out, "{:x}\r\n", chunk.len())?;
        out.write_all(chunk)?;
        out.write_all(b"\r\n")?;
        out.flush()?;
    }
    if response.ending == Ending::Complete {
        out.write_all(b"0\r\n\r\n")?;
    }
    out.flush()
}
