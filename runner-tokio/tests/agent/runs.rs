use futures_util::{StreamExt, TryStreamExt, stream};
use serde_json::json;
use tokio::time::Instant;
use toolturn_tokio::testing::{Fault, Reply, Scripted, ScriptedModel};
use toolturn_tokio::toolturn::FailureKind;
use toolturn_tokio::transport::{Request, Response};
use toolturn_tokio::{Agent, Error, ErrorCode, Event, Prices, Stop, Tool, ToolContext};

use crate::support::*;

fn kinds(events: &[Event]) -> String {
    let mut kinds: Vec<_> = events.iter().map(|event| json!(event)["type"].clone()).collect();
    kinds.dedup();
    kinds.iter().map(|kind| kind.as_str().unwrap()).collect::<Vec<_>>().join(" ")
}

#[tokio::test]
async fn a_conversation_goes_on_across_runs_streamed_or_not() {
    for is_streamed in [true, false] {
        let (builder, model) = scripted(["One", "Two"]);
        let agent = builder.system("Count.").options(|o| o.stream = is_streamed).build().unwrap();
        let first = agent.run("1?").await.unwrap();
        let second = agent.run("2?").conversation(&first.conversation).await.unwrap();
        assert_eq!((second.stop, second.text()), (Stop::EndTurn, Some("Two")));
        assert_eq!(last_request(&model)["messages"].as_array().unwrap().len(), 3);
        assert_eq!(last_request(&model)["system"][0]["text"], "Count.");
        let tokens = first.usage.total_tokens() + second.usage.total_tokens();
        assert_eq!(second.conversation.usage().total_tokens(), tokens);
    }
}

#[tokio::test(start_paused = true)]
async fn a_stream_and_a_listener_get_the_same_events() {
    let (agent, _) =
        after(Reply::from("Let me see").call("nap", r#"{"ms":70}"#), [Log::default().nap()]);
    let mut heard = Vec::new();
    let run = agent.run("Go").on_event(|event| heard.push(event.clone()));
    let events: Vec<Event> = run.stream().try_collect().await.unwrap();

    assert_eq!(events, heard);
    let expected = "text call_start call_input turn_end call_ready call_running call_result \
        text turn_end done";
    assert_eq!(kinds(&events), expected);
    assert!(events.iter().any(|event| matches!(event, Event::CallResult { duration_ms: 70, .. })));
    let Some(Event::Done { result }) = events.last() else { unreachable!() };
    assert_eq!(result.text.as_deref(), Some("done"));
}

#[tokio::test]
async fn a_stream_keeps_the_failures_of_its_tools() {
    let fails = Tool::new("fails", "Fail.", |Nothing {}, _| async { Err::<(), _>("no".into()) });
    let mut stream = after(call("fails"), [fails]).0.stream("Go");
    while stream.try_next().await.unwrap().is_some() {}
    assert_eq!(stream.tool_failures()[0].error.to_string(), "no");
    assert!(stream.next().await.is_none());
}

#[tokio::test]
async fn an_unfinished_run_is_an_error_that_holds_the_partial_text() {
    let (builder, _) = scripted([Reply::from("Once upon").stop_reason("max_tokens").forever()]);
    let agent = builder.build().unwrap();

    let error = agent.run("A story").await.unwrap_err();
    assert!(error.to_string().contains("raise `max_tokens`"), "{error}");
    assert_eq!(error.result().unwrap().text(), Some("Once upon"));

    let items: Vec<_> = agent.stream("A story").collect().await;
    let [.., Ok(Event::Done { result }), Err(Error::Stopped(_))] = &items[..] else { panic!() };
    assert_eq!(result.stop, Stop::MaxTokens);
}

#[tokio::test(start_paused = true)]
async fn resume_runs_the_calls_that_max_turns_left_open() {
    let log = Log::default();
    let (builder, _) = scripted([naps(&[1]), naps(&[2]), "done".into()]);
    let agent = builder.tool(log.nap()).max_turns(2).build().unwrap();
    let result = stopped(agent.run("Go").await);
    assert_eq!((result.stop, result.pending.len(), log.entries().len()), (Stop::MaxTurns, 1, 2));
    assert_eq!(agent.resume(&result.conversation).await.unwrap().text(), Some("done"));
    assert_eq!(log.entries().len(), 4);
    let refused = agent.resume(&result.conversation).await.unwrap_err();
    assert_eq!(refused.code(), Some(ErrorCode::NeedsMessage));
}

#[tokio::test(start_paused = true)]
async fn faults_are_retried_after_their_waits() {
    let (builder, _) = scripted([
        Reply::new().status(429).header("retry-after", "7"),
        Reply::from("lost").fault(Fault::Drop),
        Reply::from("stuck").fault(Fault::Stall),
        Reply::from("done"),
    ]);
    let (start, mut retries) = (Instant::now(), Vec::new());
    let run = builder.build().unwrap().run("Go").on_event(|event| {
        if let Event::Retry { error, delay_ms, .. } = event {
            retries.push((error.kind, u128::from(*delay_ms)));
        }
    });
    assert_eq!(run.await.unwrap().text(), Some("done"));
    assert_eq!((retries.len(), retries[0].1, retries[2].0), (3, 7000, FailureKind::Stalled));
    let waits: u128 = retries.iter().map(|retry| retry.1).sum();
    assert_eq!(start.elapsed().as_millis(), waits + 300_000);
}

#[tokio::test(start_paused = true)]
async fn a_slow_reader_is_no_stall() {
    let (builder, model) = scripted(["A reply that comes in several pieces, slowly read"]);
    let mut stream = builder.build().unwrap().stream("Go");
    while stream.try_next().await.unwrap().is_some() {
        sleep(3_600_000).await;
    }
    assert_eq!(model.requests().len(), 1);
}

#[tokio::test(start_paused = true)]
async fn the_deadline_stops_a_transport_that_never_answers() {
    let agent = Agent::builder("m").transport(|_: Request| std::future::pending());
    let agent = agent.options(|o| o.deadline_ms = Some(2500)).build().unwrap();
    let start = Instant::now();
    assert_eq!(stopped(agent.run("Go").await).stop, Stop::Deadline);
    assert_eq!(start.elapsed().as_millis(), 2500);
}

#[tokio::test]
async fn a_transport_that_is_always_ready_lets_other_tasks_run() {
    let pings = |_: Request| async {
        let ping = stream::repeat_with(|| Ok("data: {\"type\":\"ping\"}\n\n".into()));
        let mut response = Response::new(ping.boxed());
        response.headers_mut().insert("content-type", "text/event-stream".parse()?);
        Ok(response)
    };
    let agent = Agent::builder("m").transport(pings).build().unwrap();
    let conversation = agent.conversation();
    let run = agent.run("Go").conversation(&conversation);
    tokio::spawn(async move { conversation.cancel() });
    assert_eq!(stopped(run.await).stop, Stop::Cancelled);
}

#[tokio::test]
async fn an_answer_that_fits_the_schema_but_not_the_type_is_sent_back() {
    #[derive(serde::Deserialize, schemars::JsonSchema)]
    struct Host {
        address: std::net::Ipv4Addr,
    }
    let nowhere = r#"{"address": "nowhere"}"#;
    let (builder, model) = scripted([nowhere, r#"{"address": "127.0.0.1"}"#]);
    let result = builder.output::<Host>().build().unwrap().run("Where?").await.unwrap();
    assert!(result.output::<Host>().unwrap().address.is_loopback());
    assert!(last_request(&model)["messages"][2].to_string().contains("invalid IPv4"));

    let (builder, model) = scripted([Reply::from(nowhere).forever()]);
    let error = builder.output::<Host>().build().unwrap().run("Where?").await.unwrap_err();
    assert_eq!(error.result().unwrap().error.as_ref().unwrap().kind.as_str(), "invalid_output");
    assert_eq!(model.requests().len(), 3);
}

#[tokio::test]
async fn typed_output_is_checked_and_mended() {
    #[derive(Debug, PartialEq, serde::Deserialize, schemars::JsonSchema)]
    struct Total {
        cents: u32,
    }
    let (builder, model) = scripted([r#"{"cents": "many"}"#, r#"{"cents": 120}"#]);
    let result = builder.output::<Total>().build().unwrap().run("Total?").await.unwrap();
    assert_eq!(result.output::<Total>().unwrap(), Total { cents: 120 });
    assert_eq!(model.requests().len(), 2);

    let plain = scripted(["{}"]).0.build().unwrap().run("Total?").await.unwrap();
    assert!(plain.output::<Total>().unwrap_err().to_string().contains("no `output` schema"));
}

#[tokio::test(start_paused = true)]
async fn a_sub_agent_shares_the_context_and_spends_the_parents_budget() {
    let tenant = Tool::new("tenant", "Whose.", |Nothing {}, call: ToolContext| async move {
        Ok(call.get::<&str>().copied())
    });
    let (builder, inner_model) =
        scripted([call("tenant"), Reply::from("found").usage("output_tokens", 50_000)]);
    let prices = Prices::per_million(0.0, 10.0);
    let inner = builder.tool(tenant).options(|o| o.prices = Some(prices)).build().unwrap();
    let ask = Tool::new("ask", "Delegate.", move |Nothing {}, call| {
        let run = inner.run("Look").parent(&call);
        async move { Ok(run.await?.text.clone()) }
    });
    let (builder, _) = scripted([call("ask"), "done".into()]);
    let agent = builder.tool(ask).options(|o| o.token_budget = Some(40_000)).build().unwrap();

    let result = stopped(agent.run("Go").context("acme").await);

    assert_eq!(result.stop, Stop::TokenBudget);
    assert!(result.usage.cost.unwrap().dollars() >= 0.5);
    assert_eq!(results(&inner_model), ["acme"]);
    assert!(result.conversation.messages().contains("found"));
}

#[tokio::test(start_paused = true)]
async fn a_listener_can_change_the_model_for_the_next_step() {
    let (agent, model) = after(naps(&[5]), [Log::default().nap()]);
    let conversation = agent.conversation();
    let run = agent.run("Go").conversation(&conversation).on_event(|event| {
        if let Event::CallRunning { .. } = event {
            conversation.configure(|options| options.model = "small".into()).unwrap();
        }
    });
    run.await.unwrap();
    assert_eq!(last_request(&model)["model"], "small");
    let refused = conversation.configure(|options| options.max_turns = 0).unwrap_err();
    assert!(refused.to_string().contains("max_turns"));
}

#[tokio::test(start_paused = true)]
async fn an_imported_history_can_be_edited() {
    let (agent, model) = after(naps(&[1]), [Log::default().nap()]);
    let history = r#"[{"role":"user","content":"Old"},{"role":"assistant","content":"Yes"}]"#;
    let conversation = agent.import(history).unwrap();
    let mark = conversation.say("New").unwrap();
    agent.resume(&conversation).await.unwrap();
    let id = result_blocks(&model)[0]["tool_use_id"].as_str().unwrap().to_owned();

    conversation.replace_result(&id, "shorter").unwrap();
    assert!(conversation.messages().contains("shorter"));
    assert!(conversation.trim(1, None).unwrap());
    assert!(!conversation.messages().contains("Old"));
    assert_eq!(conversation.rewind(mark).unwrap()[0].id, id);
    assert_eq!(conversation.messages(), "[]");
    assert_eq!(agent.import("{").unwrap_err().code(), Some(ErrorCode::BadHistory));
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn one_agent_serves_many_tasks() {
    let model = Scripted::from(ScriptedModel::new([naps(&[1, 0]), "done".into()]).stateless());
    let agent = Agent::builder("m").transport(model).tool(Log::default().nap()).build().unwrap();
    let runs: Vec<_> =
        (0..100).map(|n| tokio::spawn(agent.run(format!("Number {n}.")).into_future())).collect();
    for (n, run) in runs.into_iter().enumerate() {
        let messages = run.await.unwrap().unwrap().conversation.messages();
        assert!(messages.contains(&format!("Number {n}.")) && messages.contains("done"));
    }
}
