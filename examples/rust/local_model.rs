//! A tool loop on a Chat Completions server of your own, such as Ollama, llama.cpp or vLLM.
//!
//!     cargo run --example local_model -- http://localhost:11434/v1 MODEL [QUESTION]
//!
//! The model must be one that calls tools. No key is sent.

use std::io::Write;
use std::process::ExitCode;

use futures_util::TryStreamExt;
use schemars::JsonSchema;
use serde::Deserialize;
use toolturn_tokio::{Agent, BoxError, Dialect, Event, Tool};

#[derive(Deserialize, JsonSchema)]
struct Factors {
    a: f64,
    b: f64,
}

async fn ask(base_url: &str, model: &str, question: &str) -> Result<(), BoxError> {
    let multiply = Tool::new(
        "multiply",
        "Multiply two numbers. Use when a question needs an exact product.",
        |Factors { a, b }, _| async move { Ok((a * b).to_string()) },
    );
    let agent = Agent::builder(model)
        .dialect(Dialect::OpenaiChat)
        .base_url(base_url)
        // Local servers often have a small context.
        .options(|options| options.max_tokens = 1024)
        .tool(multiply)
        .build()?;

    let mut events = agent.stream(question);
    while let Some(event) = events.try_next().await? {
        match event {
            Event::Text { text } => print!("{text}"),
            Event::CallReady { name, input, .. } => println!("[{name} {}]", input.0),
            Event::Retry { error, .. } => println!("[retrying: {}]", error.message),
            Event::Done { result } => print!("\n\n{}", result.usage),
            _ => {}
        }
        std::io::stdout().flush()?;
    }
    Ok(())
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> ExitCode {
    let outcome = match &std::env::args().skip(1).collect::<Vec<_>>()[..] {
        [base_url, model] => ask(base_url, model, "What is 1234 times 5678?").await,
        [base_url, model, question] => ask(base_url, model, question).await,
        _ => Err("usage: local_model BASE_URL MODEL [QUESTION]".into()),
    };
    let Err(error) = outcome else { return ExitCode::SUCCESS };
    eprintln!("error: {error}");
    ExitCode::FAILURE
}
