//! An agent with the tools of an MCP server, which it starts over stdio.
//!
//!     cargo run --features mcp --example mcp_agent -- PROMPT COMMAND [ARGUMENT...]
//!
//! It reads ANTHROPIC_API_KEY, and asks before each call. ALLOW=a,b offers only those tools.

use std::io::stdin;
use std::sync::Arc;

use rmcp::ServiceExt;
use rmcp::transport::TokioChildProcess;
use tokio::process::Command;
use toolturn_tokio::mcp::{self, Selection};
use toolturn_tokio::{Agent, BoxError, Stop, Tool};

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), BoxError> {
    let words: Vec<String> = std::env::args().skip(1).collect();
    let [prompt, program, arguments @ ..] = words.as_slice() else {
        return Err("usage: mcp_agent PROMPT COMMAND [ARGUMENT...]".into());
    };
    let mut server = Command::new(program);
    server.args(arguments);
    let session = Arc::new(().serve(TokioChildProcess::new(server)?).await?);

    let allow = std::env::var("ALLOW").ok();
    let allow: Option<Vec<&str>> = allow.as_ref().map(|names| names.split(',').collect());
    let tools = mcp::tools(&session, Selection { prefix: "mcp", allow: allow.as_deref() }).await?;
    let tools = tools.into_iter().map(Tool::approval);
    let agent = Agent::builder("claude-opus-5-5").tools(tools).build()?;

    let mut result = agent.run(prompt).await?;
    while result.stop == Stop::NeedsApproval {
        let conversation = result.conversation.clone();
        for call in conversation.pending() {
            println!("Allow {} {}? [y/N]", call.name, call.input.0);
            match stdin().lines().next().transpose()?.as_deref() {
                Some("y") => conversation.approve(&call.id)?,
                _ => conversation.deny(&call.id, "The user said no.")?,
            }
        }
        result = agent.resume(&conversation).await?;
    }
    println!("{}", result.text().unwrap_or_default());
    Ok(())
}
