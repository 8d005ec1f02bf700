//! A tool round trip with a real model behind a real `llama-server`, which `scripts/test live-model`
//! starts. It tests the wire formats: a model this small only calls a tool when shown examples.

use std::sync::{Arc, Mutex};

use serde::Deserialize;
use serde_json::{Value, json};
use toolturn::FailureKind;
use toolturn_tokio::{Agent, Dialect, Event, Stop, Tool};

#[derive(Deserialize, schemars::JsonSchema)]
struct Place {
    city: String,
}

/// Two exchanges for the model to copy, in the dialect's own form.
fn examples(dialect: Dialect) -> String {
    let exchange = |(city, degrees, sky): (&str, u8, &str)| {
        let (id, input, weather) = (city, json!({"city": city}), format!("{degrees}C, {sky}"));
        let [call, result] = if dialect == Dialect::Anthropic {
            let call = json!({"type": "tool_use", "id": id, "name": "get_weather", "input": input});
            let result = json!({"type": "tool_result", "tool_use_id": id, "content": weather});
            [
                json!({"role": "assistant", "content": [call]}),
                json!({"role": "user", "content": [result]}),
            ]
        } else {
            let function = json!({"name": "get_weather", "arguments": input.to_string()});
            let call = json!({"id": id, "type": "function", "function": function});
            [
                json!({"role": "assistant", "content": null, "tool_calls": [call]}),
                json!({"role": "tool", "tool_call_id": id, "content": weather}),
            ]
        };
        let answer = format!("It is {degrees}C with {sky} in {city}.");
        [
            json!({"role": "user", "content": format!("What is the weather in {city}?")}),
            call,
            result,
            json!({"role": "assistant", "content": answer}),
        ]
    };
    let exchanges = [("Rome", 5, "rain"), ("Oslo", 12, "wind")].into_iter().flat_map(exchange);
    exchanges.collect::<Value>().to_string()
}

/// An agent on the server, and the cities that its tool has been asked about.
fn agent(dialect: Dialect, stream: bool) -> (Agent, Arc<Mutex<Vec<String>>>) {
    let server = std::env::var("TOOLTURN_LLAMA_SERVER").expect("run scripts/test live-model");
    let asked = Arc::<Mutex<Vec<String>>>::default();
    let log = asked.clone();
    let weather = Tool::new("get_weather", "Get a city's weather.", move |Place { city }, _| {
        log.lock().unwrap().push(city);
        async { Ok("23C, sun") }
    });
    let agent = Agent::builder("smollm2")
        .dialect(dialect)
        .base_url(if dialect == Dialect::Anthropic { server } else { format!("{server}/v1") })
        .api_key("dummy")
        .options(|options| (options.stream, options.max_tokens) = (stream, 64))
        .tool(weather);
    (agent.build().unwrap(), asked)
}

async fn round_trip(dialect: Dialect, stream: bool) {
    let (agent, asked) = agent(dialect, stream);
    let conversation = agent.import(examples(dialect)).unwrap();
    let (mut shown, mut previewed, mut turns) = (String::new(), String::new(), 0);
    let run = agent.run("What is the weather in Paris?").conversation(&conversation);
    let run = run.on_event(|event| match event {
        Event::Text { text } => shown.push_str(text),
        Event::CallInput { text, .. } => previewed.push_str(text),
        Event::TurnEnd { .. } => turns += 1,
        // The server hangs up after a stream without notice, so the next request may meet a dead
        // connection. Any other retry would hide a reply that was misread.
        Event::Retry { error, .. } => assert_eq!(error.kind, FailureKind::Transport, "{error:?}"),
        _ => {}
    });
    let result = run.await.unwrap_or_else(|error| panic!("{error}: {}", conversation.messages()));

    let messages = conversation.messages();
    assert_eq!(*asked.lock().unwrap(), ["Paris"], "{messages}");
    assert_eq!((result.stop, result.text()), (Stop::EndTurn, Some(&*shown)));
    // Only the tool's result has this figure.
    assert!(shown.contains("23"), "{messages}");
    assert_eq!(previewed, if stream { "Paris" } else { "" });
    assert_eq!(turns, 2);
    assert!(result.usage.total.output_tokens > 20 && conversation.context_tokens() > 200);
    assert_eq!(toolturn::check(messages.as_bytes()).unwrap(), []);
}

/// The model is cut off in the middle of its call, and then given more than its context holds.
async fn limits(dialect: Dialect, stream: bool) {
    let (agent, asked) = agent(dialect, stream);
    let conversation = agent.import(examples(dialect)).unwrap();
    conversation.configure(|options| options.max_tokens = 18).unwrap();
    let cut = agent.run("What is the weather in Paris?").conversation(&conversation).await;
    assert_eq!(cut.unwrap_err().result().unwrap().stop, Stop::MaxTokens);
    assert!(asked.lock().unwrap().is_empty());

    let error = agent.run("Rain. ".repeat(2000)).await.unwrap_err();
    assert_eq!(error.result().unwrap().stop, Stop::ContextWindow, "{error}");
}

macro_rules! on_each_endpoint {
    ($($name:ident: $dialect:ident, $stream:literal;)*) => {$(
        #[tokio::test]
        #[ignore = "needs llama-server: run scripts/test live-model"]
        async fn $name() {
            round_trip(Dialect::$dialect, $stream).await;
            limits(Dialect::$dialect, $stream).await;
        }
    )*};
}

on_each_endpoint! {
    messages_streamed: Anthropic, true;
    messages_whole: Anthropic, false;
    chat_completions_streamed: OpenaiChat, true;
    chat_completions_whole: OpenaiChat, false;
}
