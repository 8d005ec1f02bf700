use std::io::{BufRead, BufReader, ErrorKind, Read, Write};
use std::net::TcpStream;
use std::process::{Command, Stdio};
use std::time::Duration;

use serde_json::{Value, json};
use toolturn_scripted_server::{ScriptedModel, Server};

const ASK: &str =
    r#"{"model":"m","max_tokens":9,"stream":true,"messages":[{"role":"user","content":"Hi"}]}"#;
const END: &str = "\r\n0\r\n\r\n";

struct Client(TcpStream);

impl Client {
    fn to(url: &str) -> Self {
        let stream = TcpStream::connect(url.strip_prefix("http://").unwrap()).unwrap();
        stream.set_read_timeout(Some(Duration::from_secs(60))).unwrap();
        Self(stream)
    }

    fn send(&mut self, text: &str) -> &mut Self {
        self.0.write_all(text.as_bytes()).unwrap();
        self
    }

    fn ask(&mut self) -> &mut Self {
        let head = "POST /v1/messages HTTP/1.1\r\nX-Api-Key: dummy";
        self.send(&format!("{head}\r\nContent-Length: {}\r\n\r\n{ASK}", ASK.len()))
    }

    fn until(&mut self, end: &str) -> String {
        let mut text = Vec::new();
        while !text.ends_with(end.as_bytes()) {
            let mut piece = [0; 4096];
            let read = self.0.read(&mut piece).unwrap();
            assert!(read > 0, "closed after {:?}", String::from_utf8_lossy(&text));
            text.extend(&piece[..read]);
        }
        String::from_utf8(text).unwrap()
    }

    fn rest(&mut self) -> String {
        std::io::read_to_string(&self.0).unwrap()
    }
}

fn serve(script: Value) -> Server {
    Server::start(ScriptedModel::from_json(&script.to_string()).unwrap()).unwrap()
}

fn recorded(url: &str) -> Value {
    let answer = Client::to(url).send("GET /requests HTTP/1.1\r\nconnection: close\r\n\r\n").rest();
    serde_json::from_str(answer.split_once("\r\n\r\n").unwrap().1).unwrap()
}

#[test]
fn one_connection_carries_several_requests_and_each_is_recorded() {
    let server = serve(json!([{"status": 429, "headers": {"retry-after": 2}}, "Hello."]));
    let mut client = Client::to(server.url());
    let first = client.ask().until(END);
    assert!(first.starts_with("HTTP/1.1 429") && first.contains("\r\nretry-after: 2\r\n"));
    let second = client.ask().until(END);
    assert!(second.contains("content-type: text/event-stream") && second.contains("Hello."));

    let requests = server.requests();
    assert_eq!(requests.len(), 2);
    assert_eq!(requests[1].header("x-api-key"), Some("dummy"));
    assert_eq!(requests[1].body, ASK.as_bytes());
    let listed = &recorded(server.url())[1];
    assert_eq!((&listed["path"], &listed["body"]), (&json!("/v1/messages"), &json!(ASK)));
}

#[test]
fn a_request_may_be_chunked_and_wait_for_continue() {
    let server = serve(json!(["Hello."]));
    let mut client = Client::to(server.url());
    client.send("POST / HTTP/1.1\r\nexpect: 100-continue\r\ntransfer-encoding: chunked\r\n\r\n");
    client.until("100 Continue\r\n\r\n");
    let (start, end) = ASK.split_at(16);
    client.send(&format!("10\r\n{start}\r\n{:x}\r\n{end}{END}", end.len()));
    assert!(client.until(END).contains("Hello."));
    assert_eq!(server.requests()[0].body, ASK.as_bytes());
}

#[test]
fn a_drop_closes_the_connection_in_mid_body_or_before_the_status_line() {
    let server = serve(json!([{"text": "Hello.", "fault": "drop"}, {"fault": "drop", "after": 0}]));
    let answer = Client::to(server.url()).ask().rest();
    assert!(answer.contains("message_start") && !answer.ends_with(END));
    assert_eq!(Client::to(server.url()).ask().rest(), "");
}

#[test]
fn a_stall_lasts_until_the_server_is_dropped() {
    let server = serve(json!([{"text": "Hello.", "fault": "stall", "after": 1}]));
    let mut client = Client::to(server.url());
    client.ask().until("\n\n\r\n");
    client.0.set_read_timeout(Some(Duration::from_millis(50))).unwrap();
    let silence = client.0.read(&mut [0]).unwrap_err().kind();
    assert!(matches!(silence, ErrorKind::WouldBlock | ErrorKind::TimedOut));
    drop(server);
    assert_eq!(client.rest(), "");
}

#[test]
fn bad_http_is_refused_with_its_cause() {
    let server = serve(json!([]));
    for (request, cause) in [
        ("POST / HTTP/1.1\r\ncontent-length: many\r\n\r\n", "not a number"),
        ("POST / HTTP/1.1\r\ncontent-length: 99999999999\r\n\r\n", "over 64 MiB"),
        ("hello there you\r\n\r\n", "invalid"),
    ] {
        let answer = Client::to(server.url()).send(request).rest();
        assert!(answer.starts_with("HTTP/1.1 400") && answer.contains(cause), "{answer}");
    }
}

#[test]
fn only_loopback_pages_may_read_responses() {
    let server = serve(json!([]));
    for (origin, allowed) in [("http://localhost:5173", true), ("http://localhost.test", false)] {
        let request =
            format!("OPTIONS / HTTP/1.1\r\norigin: {origin}\r\nconnection: close\r\n\r\n");
        let answer = Client::to(server.url()).send(&request).rest();
        assert_eq!(answer.contains("access-control-allow-origin"), allowed);
    }
}

/// In a process of its own, so that each side stays under the usual limit of 1,024 open files.
#[test]
fn the_binary_serves_a_thousand_connections_at_once_and_exits_when_its_input_closes() {
    let script = concat!(env!("CARGO_TARGET_TMPDIR"), "/thousand.json");
    std::fs::write(script, r#"{"stateless": true, "replies": ["Hello."]}"#).unwrap();
    let mut child = Command::new(env!("CARGO_BIN_EXE_toolturn-scripted-server"))
        .arg(script)
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .spawn()
        .unwrap();
    let url = BufReader::new(child.stdout.take().unwrap()).lines().next().unwrap().unwrap();

    let mut clients: Vec<_> = (0..1000).map(|_| Client::to(&url)).collect();
    clients.iter_mut().for_each(|client| _ = client.ask());
    assert!(clients.iter_mut().all(|client| client.until(END).contains("Hello.")));
    drop(clients);
    assert_eq!(recorded(&url).as_array().unwrap().len(), 1000);

    drop(child.stdin.take());
    assert!(child.wait().unwrap().success());
}
