//! The default transport, over real sockets on loopback.

use std::io::{self, Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::sync::mpsc::{Receiver, channel};
use std::thread;
use std::time::Duration;

use futures_util::TryStreamExt;
use toolturn_scripted_server::{ScriptedModel, Server};
use toolturn_tokio::testing::{Fault, Reply};
use toolturn_tokio::transport::Request;
use toolturn_tokio::{Agent, AgentBuilder, ErrorCode, Event, Stop};

use crate::support::*;

const KEY: &str = "sk-dummy-0123456789";

fn serve(replies: impl IntoIterator<Item = impl Into<Reply>>) -> Server {
    Server::start(ScriptedModel::new(replies)).unwrap()
}

fn client_of(url: &str) -> AgentBuilder {
    Agent::builder("m").base_url(url).api_key(KEY).options(|o| o.max_retries = 0)
}

/// A relay to the server that says when each connection opens and closes. It holds back the end of
/// each body for a moment, as a network can.
fn relay(server: &Server) -> (String, Receiver<&'static str>) {
    let (listener, target) = (TcpListener::bind("127.0.0.1:0").unwrap(), server.address());
    let (url, (tell, news)) = (format!("http://{}", listener.local_addr().unwrap()), channel());
    let pass_back = |mut server: TcpStream, mut client: TcpStream| -> io::Result<()> {
        let mut buffer = [0; 1 << 16];
        while let len @ 1.. = server.read(&mut buffer)? {
            let body = buffer[..len].strip_suffix(b"0\r\n\r\n").unwrap_or(&buffer[..len]);
            client.write_all(body)?;
            thread::sleep(Duration::from_millis(5));
            client.write_all(&buffer[body.len()..len])?;
        }
        Ok(())
    };
    thread::spawn(move || {
        for mut client in listener.incoming().flatten() {
            let (mut server, tell) = (TcpStream::connect(target).unwrap(), tell.clone());
            let back = (server.try_clone().unwrap(), client.try_clone().unwrap());
            client.set_nodelay(true).unwrap();
            let _ = tell.send("opened");
            thread::spawn(move || pass_back(back.0, back.1));
            thread::spawn(move || {
                let _ = io::copy(&mut client, &mut server);
                let _ = (tell.send("closed"), server.shutdown(Shutdown::Both));
            });
        }
    });
    (url, news)
}

#[tokio::test]
async fn a_tool_loop_with_the_key_and_the_headers() {
    for is_streamed in [true, false] {
        let server = serve([naps(&[1, 2]), "Grüße 👋".into()]);
        let builder = client_of(&format!("{}/gateway/v1/", server.url())).options(|options| {
            (options.stream, options.betas) = (is_streamed, "beta-1".into());
        });
        let result = builder.tool(Log::default().nap()).build().unwrap().run("Go").await.unwrap();

        assert_eq!(result.text(), Some("Grüße 👋"));
        let request = &server.requests()[1];
        assert_eq!(request.path, "/gateway/v1/messages");
        assert_eq!(request.header("x-api-key"), Some(KEY));
        assert_eq!(request.header("anthropic-beta"), Some("beta-1"));
        assert!(String::from_utf8_lossy(&request.body).contains("slept 2"));
    }
}

#[tokio::test]
async fn connections_are_used_again() {
    let server = serve([Reply::from("done").forever()]);
    let (url, news) = relay(&server);
    let agent = client_of(&url).build().unwrap();
    for _ in 0..20 {
        agent.run("Go").await.unwrap();
    }
    // A request that finds the last body still on its way opens another.
    let news: Vec<_> = news.try_iter().collect();
    assert!(news.len() <= 10 && !news.contains(&"closed"), "{news:?}");
}

#[tokio::test]
async fn dropping_a_stream_closes_its_connection() {
    let server = serve([Reply::new().text(&"A long answer, ".repeat(20)).fault(Fault::Stall)]);
    let (url, news) = relay(&server);
    let agent = client_of(&url).build().unwrap();
    let mut stream = agent.stream("Go");
    assert!(matches!(stream.try_next().await.unwrap(), Some(Event::Text { .. })));
    drop(stream);
    let next = move || [(); 2].map(|()| news.recv_timeout(Duration::from_secs(60)).unwrap());
    assert_eq!(tokio::task::spawn_blocking(next).await.unwrap(), ["opened", "closed"]);
}

#[tokio::test]
async fn a_broken_connection_is_retried() {
    let server = serve([Reply::from("lost").fault(Fault::Drop), "done".into()]);
    let agent = client_of(server.url()).options(|o| o.max_retries = 1).build().unwrap();
    assert_eq!(agent.run("Go").await.unwrap().text(), Some("done"));
}

#[tokio::test]
async fn a_redirect_is_not_followed() {
    let elsewhere = serve(["stolen"]);
    let server = serve([Reply::new().status(307).header("location", elsewhere.url())]);
    let result = stopped(client_of(server.url()).build().unwrap().run("Go").await);
    assert_eq!((result.stop, result.error.as_ref().unwrap().status), (Stop::Error, Some(307)));
    assert!(elsewhere.requests().is_empty());
}

#[tokio::test]
async fn a_transport_error_names_its_cause_and_not_the_url() {
    let server = serve([Reply::from("lost").fault(Fault::Drop).after(0)]);
    let agent = client_of(&format!("{}/secret-path", server.url())).build().unwrap();
    let error = agent.run("Go").await.unwrap_err().to_string();
    assert!(error.contains("connection") && !error.contains("secret-path"), "{error}");
}

#[tokio::test]
async fn an_https_url_gets_a_tls_handshake() {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let agent = client_of(&format!("https://{}", listener.local_addr().unwrap())).build().unwrap();
    let first_bytes = thread::spawn(move || {
        let mut bytes = [0; 2];
        listener.accept().unwrap().0.read_exact(&mut bytes).map(|()| bytes)
    });
    assert_eq!(stopped(agent.run("Go").await).stop, Stop::Error);
    assert_eq!(first_bytes.join().unwrap().unwrap(), [0x16, 0x03]);
}

#[tokio::test]
async fn the_hosts_own_client_is_used() {
    let server = serve(["done"]);
    let _ = rustls::crypto::CryptoProvider::install_default(ring());
    let client = reqwest::Client::builder().user_agent("mine").no_proxy().build().unwrap();
    client_of(server.url()).http_client(client).build().unwrap().run("Go").await.unwrap();
    assert_eq!(server.requests()[0].header("user-agent"), Some("mine"));
}

#[allow(deprecated)]
fn ring() -> rustls::crypto::CryptoProvider {
    rustls::crypto::ring::default_provider()
}

#[tokio::test]
async fn the_key_is_in_no_error_debug_print_or_snapshot() {
    let server = serve([Reply::new().status(401).error(&format!("Bad key {KEY}"))]);
    let leaks = |request: Request| async move {
        assert!(!format!("{request:?}").contains(KEY));
        Err(format!("Refused {}", request.headers()["x-api-key"].to_str()?).into())
    };
    for builder in [client_of(server.url()), client_of(server.url()).transport(leaks)] {
        let mut shown = format!("{builder:?}");
        let agent = builder.build().unwrap();
        let conversation = agent.conversation();
        let run = agent.run("Go").conversation(&conversation);
        shown += &format!("{agent:?} {run:?}");
        let error = run.on_event(|event| shown += &format!("{event:?} {conversation:?}")).await;
        let error = error.unwrap_err();
        shown +=
            &format!("{error} {error:?} {}", String::from_utf8_lossy(&conversation.snapshot()));
        assert!(error.to_string().contains("[redacted]") && !shown.contains(KEY), "{shown}");
    }
}

#[test]
fn a_bad_url_or_key_is_refused_when_the_agent_is_built() {
    let bad_key = client_of("http://localhost").api_key(format!("{KEY}\n{KEY}"));
    for builder in [client_of("localhost:1"), client_of("http://local host"), bad_key] {
        let error = builder.build().unwrap_err();
        assert_eq!(error.code(), Some(ErrorCode::BadOption));
        assert!(!format!("{error:?}").contains(KEY));
    }
}
