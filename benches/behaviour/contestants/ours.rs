//! toolturn's Rust agent.

use std::future::pending;
use std::time::Duration;

use serde::de::IgnoredAny;
use toolturn_tokio::{Agent, BoxError, Content, Conversation, Error, Stop, Tool, ToolResult};

#[derive(serde::Deserialize, schemars::JsonSchema)]
struct Order {
    id: u64,
}

#[derive(serde::Deserialize, schemars::JsonSchema)]
struct Nothing {}

fn plain(name: &'static str, run: fn() -> Result<ToolResult, BoxError>) -> Tool {
    Tool::new(name, "A tool.", move |Nothing {}, _| async move {
        println!("ran {name}");
        run()
    })
}

fn tools() -> Result<[Tool; 7], Error> {
    // A `String` cannot hold a lone surrogate, but JSON from elsewhere can.
    const CLIPPED: &str = r#"{"type": "text", "text": "Thanks \ud83d"}"#;
    Ok([
        Tool::new("get_order", "A tool.", |Order { id }, _| async move {
            println!("ran get_order {id}");
            Ok(format!("Order {id} has shipped."))
        }),
        plain("fail", || Err("".into())),
        plain("dump", || Ok(ToolResult::new("log line.\n".repeat(500_000)))),
        plain("clip", || Ok(ToolResult::new([Content::Block(CLIPPED.into())]))),
        Tool::new("hang", "A tool.", |Nothing {}, call| async move {
            println!("ran hang");
            tokio::time::sleep(Duration::from_millis(300)).await;
            call.get::<Conversation>().ok_or("no conversation")?.cancel();
            pending::<Result<(), _>>().await
        }),
        Tool::from_definition(
            r#"{"type": "computer_toolset_20260801"}"#,
            |_: IgnoredAny, _| async {
                println!("ran click");
                Ok("Clicked.")
            },
        )?,
        Tool::server(r#"{"type": "web_search_20250305", "name": "web_search"}"#)?,
    ])
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), Error> {
    let agent = Agent::builder("claude-opus-5-5").tools(tools()?).build()?;
    let conversation = agent.conversation();
    for prompt in ["Where is my order?", "Go on."] {
        match agent.run(prompt).conversation(&conversation).context(conversation.clone()).await {
            Ok(result) => println!("answer {}", result.text().unwrap_or_default()),
            Err(Error::Stopped(result)) if result.stop == Stop::Cancelled => continue,
            Err(Error::Stopped(result)) => println!("stop {}", result.stop),
            Err(error) => return Err(error),
        }
        break;
    }
    Ok(())
}
