//! An invoice assistant with one strict tool over an SQLite database.
//!
//!     cargo run --example invoice                        # a scripted model on loopback
//!     cargo run --example invoice -- --live [QUESTION]   # the real API, with ANTHROPIC_API_KEY

use std::io::Write;
use std::process::ExitCode;
use std::sync::Mutex;

use futures_util::TryStreamExt;
use rusqlite::{Connection, OptionalExtension};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use toolturn_scripted_server::{ScriptedModel, Server};
use toolturn_tokio::{Agent, BoxError, Event, Tool, ToolContext};

const QUESTION: &str = "What do I owe on inv_42 and invoice 43?";

const DATABASE: &str = "
    CREATE TABLE invoices (id TEXT PRIMARY KEY, cents INTEGER, status TEXT, due TEXT);
    INSERT INTO invoices VALUES
        ('inv_41',  9900, 'paid', '2027-01-15'),
        ('inv_42', 12000, 'open', '2027-02-15'),
        ('inv_43',  4550, 'open', '2027-03-15');";

/// Two calls at once, one with a wrong id; the corrected call; the answer.
const SCRIPT: &str = r#"[
    {"text": "I'll look up both.", "calls": [
        {"name": "get_invoice", "input": {"id": "inv_42"}},
        {"name": "get_invoice", "input": {"id": "43"}}]},
    {"text": "That id needs its prefix.", "calls": [
        {"name": "get_invoice", "input": {"id": "inv_43"}}]},
    "You owe $165.50: $120.00 on inv_42, due 15 February, and $45.50 on inv_43, due 15 March."
]"#;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Lookup {
    /// The invoice's id.
    id: String,
}

#[derive(Debug, Serialize)]
struct Invoice {
    cents: i64,
    status: String,
    due: String,
}

fn find(database: &Connection, id: &str) -> Result<Invoice, BoxError> {
    let query = "SELECT cents, status, due FROM invoices WHERE id = ?";
    let invoice = database.query_row(query, [id], |row| {
        Ok(Invoice { cents: row.get(0)?, status: row.get(1)?, due: row.get(2)? })
    });
    // The model reads this error, so it says how to do better.
    Ok(invoice.optional()?.ok_or(format!("No invoice {id}. Valid ids look like inv_42."))?)
}

async fn get_invoice(Lookup { id }: Lookup, call: ToolContext) -> Result<Invoice, BoxError> {
    let database = call.get::<Mutex<Connection>>().expect("the run has a database");
    let found = find(&database.lock().expect("no query panics"), &id);
    match &found {
        Ok(invoice) => println!("  result  {id}: {}", serde_json::to_string(invoice)?),
        Err(error) => println!("  error   {error}"),
    }
    found
}

/// Prints events as they come.
#[derive(Default)]
struct Printer {
    turn: u32,
    is_in_text: bool,
}

impl Printer {
    fn show(&mut self, event: Event) -> std::io::Result<()> {
        let is_text = matches!(event, Event::Text { .. });
        match (std::mem::replace(&mut self.is_in_text, is_text), is_text) {
            (false, true) => print!("\nassistant "),
            (true, false) => println!(),
            _ => {}
        }
        match event {
            Event::Text { text } => print!("{text}"),
            Event::CallReady { name, input, .. } => println!("  call    {name} {}", input.0),
            Event::Retry { error, .. } => println!("  retry   {}", error.description),
            Event::TurnEnd { usage, .. } => {
                self.turn += 1;
                let (input, output) = (usage.prompt_tokens(), usage.output_tokens);
                println!("  turn {}  {input} tokens in, {output} out", self.turn);
            }
            Event::Done { result } => {
                println!(
                    "\nstop      {}, after {} tokens",
                    result.stop,
                    result.usage.total_tokens()
                );
            }
            _ => {}
        }
        std::io::stdout().flush()
    }
}

async fn assist() -> Result<(), BoxError> {
    let database = Connection::open_in_memory()?;
    database.execute_batch(DATABASE)?;

    let description = "Fetch one invoice. Use when the user asks about an invoice's amount, \
        status or due date.";
    let builder = Agent::builder("claude-opus-5-5")
        .system("You answer questions about the user's invoices, briefly.")
        .tool(Tool::new("get_invoice", description, get_invoice).strict());

    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let server;
    let (agent, question) = match arguments.iter().map(String::as_str).collect::<Vec<_>>()[..] {
        [] => {
            server = Server::start(ScriptedModel::from_json(SCRIPT)?)?;
            println!(
                "The model is a script at {}. Add `-- --live` for the real API.\n",
                server.url()
            );
            (builder.base_url(server.url()).api_key("").build()?, QUESTION)
        }
        ["--live"] => (builder.build()?, QUESTION),
        ["--live", question] => (builder.build()?, question),
        _ => return Err("usage: invoice [--live [QUESTION]]".into()),
    };

    println!("user      {question}");
    let mut events = agent.run(question).context(Mutex::new(database)).stream();
    let mut printer = Printer::default();
    while let Some(event) = events.try_next().await? {
        printer.show(event)?;
    }
    Ok(())
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> ExitCode {
    let Err(error) = assist().await else { return ExitCode::SUCCESS };
    eprintln!("error: {error}");
    ExitCode::FAILURE
}
