//! A refund that waits for approval in an SQLite file, and is finished by a second process.
//!
//!     cargo run --example refund                    # asks, and exits
//!     cargo run --example refund -- approve         # pays
//!     cargo run --example refund -- deny "REASON"   # does not
//!
//! The model is a script. The file is `refund.db`, in the current folder.

use std::process::ExitCode;

use rusqlite::{Connection, OptionalExtension};
use schemars::JsonSchema;
use serde::Deserialize;
use toolturn_tokio::testing::{Reply, Scripted};
use toolturn_tokio::{Agent, BoxError, Conversation, Stop, Tool, ToolContext};

const REQUEST: &str = "Order ord_7 arrived broken. Please refund the $250.";

#[derive(Deserialize, JsonSchema)]
struct Refund {
    order: String,
    cents: u32,
}

fn open() -> rusqlite::Result<Connection> {
    let database = Connection::open("refund.db")?;
    database.execute_batch(
        "CREATE TABLE IF NOT EXISTS tickets (id INTEGER PRIMARY KEY, revision INTEGER, snapshot BLOB);
         CREATE TABLE IF NOT EXISTS refunds (call_id TEXT, order_id TEXT, cents INTEGER);",
    )?;
    Ok(database)
}

async fn refund(Refund { order, cents }: Refund, call: ToolContext) -> Result<String, BoxError> {
    open()?.execute("INSERT INTO refunds VALUES (?, ?, ?)", (call.call_id(), &order, cents))?;
    println!("paid      {cents} cents on {order}");
    Ok(format!("Refunded {cents} cents."))
}

fn agent(reply: Reply) -> Result<Agent, BoxError> {
    let refund =
        Tool::new("refund", "Refund an order. Use when the customer is owed money.", refund)
            .approval_if(|Refund { cents, .. }, _| async move { cents > 5000 });
    Ok(Agent::builder("claude-opus-5-5").tool(refund).transport(Scripted::new([reply])).build()?)
}

/// A row of `tickets`, at the revision that this process last saw.
struct Ticket {
    database: Connection,
    id: i64,
    revision: i64,
}

impl Ticket {
    fn new() -> Result<Self, BoxError> {
        let database = open()?;
        database.execute("INSERT INTO tickets (revision) VALUES (0)", [])?;
        Ok(Self { id: database.last_insert_rowid(), revision: 0, database })
    }

    fn latest(agent: &Agent) -> Result<(Self, Conversation), BoxError> {
        let database = open()?;
        let query = "SELECT * FROM tickets WHERE snapshot NOT NULL ORDER BY id DESC";
        let row = database.query_row(query, [], |row| <(_, _, Vec<u8>)>::try_from(row));
        let (id, revision, snapshot) = row.optional()?.ok_or("no refund has been asked for")?;
        Ok((Self { database, id, revision }, agent.restore(&snapshot)?))
    }

    /// Compares and swaps, so that of two processes that approve at once only one pays.
    fn save(&mut self, conversation: &Conversation) -> Result<(), BoxError> {
        let revision = conversation.revision().try_into()?;
        let update = "UPDATE tickets SET revision = ?, snapshot = ? WHERE id = ? AND revision = ?";
        let values = (revision, conversation.snapshot(), self.id, self.revision);
        if self.database.execute(update, values)? == 0 {
            return Err("another process has changed the ticket".into());
        }
        self.revision = revision;
        Ok(())
    }
}

async fn ask() -> Result<(), BoxError> {
    let agent = agent(Reply::new().call("refund", r#"{"order":"ord_7","cents":25000}"#))?;
    let conversation = agent.conversation();
    conversation.say(REQUEST)?;
    println!("user      {REQUEST}");
    carry_on(&agent, Ticket::new()?, &conversation).await
}

async fn decide(denial: Option<&str>) -> Result<(), BoxError> {
    let agent = agent(Reply::from(match denial {
        None => "Your $250 is on its way back.",
        Some(_) => "I'm sorry, the refund was declined.",
    }))?;
    let (ticket, conversation) = Ticket::latest(&agent)?;
    let call = conversation.pending().pop().ok_or("no refund waits for a decision")?;
    match denial {
        None => conversation.approve(&call.id)?,
        Some(reason) => conversation.deny(&call.id, reason)?,
    }
    carry_on(&agent, ticket, &conversation).await
}

async fn carry_on(
    agent: &Agent,
    mut ticket: Ticket,
    conversation: &Conversation,
) -> Result<(), BoxError> {
    let run = agent.resume(conversation).checkpoint(move |at| std::future::ready(ticket.save(&at)));
    let result = run.await?;
    if result.stop == Stop::NeedsApproval {
        for call in &result.pending {
            println!("held      {} {}", call.name, call.input.0);
        }
        println!("Saved in refund.db. Run again with `-- approve`, or `-- deny REASON`.");
    }
    if let Some(text) = result.text() {
        println!("assistant {text}");
    }
    Ok(())
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> ExitCode {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let outcome = match arguments.iter().map(String::as_str).collect::<Vec<_>>()[..] {
        [] => ask().await,
        ["approve"] => decide(None).await,
        ["deny", reason] => decide(Some(reason)).await,
        _ => Err("usage: refund [approve | deny REASON]".into()),
    };
    let Err(error) = outcome else { return ExitCode::SUCCESS };
    eprintln!("error: {error}");
    ExitCode::FAILURE
}
