//! The process that gets killed: an agent with a payment tool, and its checkpoints in SQLite.

use std::path::Path;
use std::time::Duration;

use futures_util::StreamExt;
use rusqlite::{Connection, OptionalExtension};
use serde_json::Value;
use toolturn_tokio::testing::{Reply, Scripted, ScriptedModel};
use toolturn_tokio::transport::Request;
use toolturn_tokio::{Agent, BoxError, Conversation, Tool, Transport};

/// What an undisturbed run goes through.
pub const PHASES: [&str; 13] = [
    "restoring",
    "requesting the call",
    "receiving the call",
    "saving the call",
    "saved the call",
    "about to pay",
    "paid",
    "saving the result",
    "saved the result",
    "requesting the answer",
    "receiving the answer",
    "saving the answer",
    "saved the answer",
];

/// How long a phase is made to last, so that a kill can hit it.
pub const PHASE_LENGTH: Duration = Duration::from_millis(1);

fn enter(phase: &str) {
    println!("{phase}");
    std::thread::sleep(PHASE_LENGTH);
}

pub fn open(path: &Path) -> rusqlite::Result<Connection> {
    let database = Connection::open(path)?;
    // A kill loses nothing that the kernel has, so waiting for the disk would only be slow.
    database.execute_batch("PRAGMA synchronous = OFF")?;
    Ok(database)
}

fn save(database: &Connection, conversation: &Conversation) -> Result<(), BoxError> {
    let what = match (conversation.result(), conversation.pending().len()) {
        (Some(_), _) => "answer",
        (None, 0) => "result",
        (None, _) => "call",
    };
    let transaction = database.unchecked_transaction()?;
    let row = (conversation.snapshot(), conversation.messages());
    transaction.execute("REPLACE INTO saved VALUES (1, ?, ?)", row)?;
    enter(&format!("saving the {what}"));
    transaction.commit()?;
    enter(&format!("saved the {what}"));
    Ok(())
}

fn agent(path: &Path, is_marked_idempotent: bool) -> Result<Agent, BoxError> {
    let path = path.to_owned();
    let pay = Tool::from_schema("pay", "Pay.", r#"{"type":"object"}"#, move |_: Value, _| {
        let database = open(&path);
        async move {
            enter("about to pay");
            // Nothing here would stop a second payment.
            database?.execute("INSERT INTO payments VALUES (100)", [])?;
            enter("paid");
            Ok("receipt-1")
        }
    });
    let script = ScriptedModel::new([Reply::new().call("pay", "{}"), "Finished.".into()]);
    let model = Scripted::from(script.stateless());
    let transport = move |request: Request| {
        let model = model.clone();
        async move {
            let has_result = String::from_utf8_lossy(request.body()).contains("tool_result");
            let what = if has_result { "answer" } else { "call" };
            enter(&format!("requesting the {what}"));
            let announce = move |(index, chunk)| {
                if index == 3 {
                    enter(&format!("receiving the {what}"));
                }
                chunk
            };
            Ok(model.send(request).await?.map(|body| body.enumerate().map(announce).boxed()))
        }
    };
    let pay = if is_marked_idempotent { pay.idempotent() } else { pay };
    Ok(Agent::builder("m").tool(pay).transport(transport).build()?)
}

#[tokio::main(flavor = "current_thread")]
pub async fn work(path: &Path, is_marked_idempotent: bool) -> Result<(), BoxError> {
    enter("restoring");
    let (agent, database) = (agent(path, is_marked_idempotent)?, open(path)?);
    let saved =
        database.query_row("SELECT snapshot FROM saved", [], |row| row.get::<_, Vec<u8>>(0));
    let run = match saved.optional()?.map(|snapshot| agent.restore(&snapshot)).transpose()? {
        None => agent.run("Pay the bill."),
        Some(conversation) if conversation.result().is_some_and(|end| end.stop.is_answer()) => {
            return Ok(());
        }
        Some(conversation) => agent.resume(&conversation),
    };
    run.checkpoint(move |at| std::future::ready(save(&database, &at))).await?;
    Ok(())
}
