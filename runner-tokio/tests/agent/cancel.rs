//! Cancelling and steering.

use std::time::Duration;

use futures_util::TryStreamExt;
use tokio::time::{Instant, timeout};
use toolturn_tokio::testing::{Fault, Reply, Scripted, ScriptedModel};
use toolturn_tokio::{
    Agent, Conversation, Error, ErrorCode, Event, RunResult, Stop, Tool, ToolContext,
};

use crate::support::*;

/// Runs the agent, and acts on its conversation after 50 ms.
async fn meddle(agent: &Agent, act: impl AsyncFnOnce(&Conversation)) -> Result<RunResult, Error> {
    let conversation = agent.conversation();
    let run = agent.run("Go").conversation(&conversation).into_future();
    let meddling = async {
        sleep(50).await;
        act(&conversation).await;
    };
    tokio::join!(run, meddling).0
}

#[tokio::test(start_paused = true)]
async fn cancel_keeps_finished_results_and_resume_runs_what_never_started() {
    let log = Log::default();
    let (agent, model) = after(naps(&[10, 900, 20]), [log.nap().exclusive()]);
    let start = Instant::now();

    let result = stopped(meddle(&agent, async |it| it.cancel()).await);

    assert_eq!((result.stop, start.elapsed().as_millis()), (Stop::Cancelled, 50));
    agent.resume(&result.conversation).await.unwrap();
    assert_eq!(log.entries(), ["start 10", "end 10", "start 900", "start 20", "end 20"]);
    let results = results(&model);
    assert_eq!([&results[0], &results[2]], ["slept 10", "slept 20"]);
    assert_error(&results[1], "nterrupted");
}

#[tokio::test(start_paused = true)]
async fn a_tool_that_watches_its_signal_can_return_what_it_has() {
    let watch = Tool::new("nap", "Watch.", |Nap { ms }, call: ToolContext| async move {
        call.signal().cancelled().await;
        if ms == 1 { Ok("half done") } else { Err("gave up".into()) }
    });
    let (agent, model) = after(naps(&[1, 2]), [watch]);
    let result = stopped(meddle(&agent, async |it| it.cancel()).await);
    assert_eq!(result.tool_failures[0].error.to_string(), "gave up");
    agent.resume(&result.conversation).await.unwrap();
    assert_eq!(results(&model)[0], "half done");
    assert_error(&results(&model)[1], "nterrupted");
}

#[tokio::test(start_paused = true)]
async fn dropping_the_future_cancels_the_run_and_its_tools() {
    let log = Log::default();
    let (agent, model) = after(naps(&[10, 900]), [log.nap()]);
    let conversation = agent.conversation();

    let run = agent.run("Go").conversation(&conversation);
    timeout(Duration::from_millis(50), run).await.unwrap_err();

    assert_eq!(conversation.result().unwrap().stop, Stop::Cancelled);
    agent.run("Go on").conversation(&conversation).await.unwrap();
    sleep(1000).await;
    assert_eq!(log.entries(), ["start 10", "start 900", "end 10"]);
    assert_eq!(results(&model)[0], "slept 10");
    assert_error(&results(&model)[1], "nterrupted");
}

#[tokio::test(start_paused = true)]
async fn a_stream_dropped_after_any_event_leaves_a_conversation_that_goes_on() {
    for seen in 1.. {
        let log = Log::default();
        let script = [naps(&[10, 20]).text("Well"), Reply::from("done").forever()];
        let model = Scripted::from(ScriptedModel::new(script).stateless());
        let agent = Agent::builder("m").transport(model.clone()).tool(log.nap()).build().unwrap();
        let mut stream = agent.stream("Go");
        let conversation = stream.conversation().clone();
        for _ in 0..seen {
            if stream.try_next().await.unwrap().is_none() {
                return assert!(seen > 10);
            }
        }
        drop(stream);

        let result = agent.run("Go on").conversation(&conversation).await.unwrap();
        assert_eq!((result.text(), results(&model).len()), (Some("done"), 2));
        let entries = log.entries();
        assert!(entries.iter().filter(|entry| *entry == "start 10").count() <= 1, "{entries:?}");
    }
}

#[tokio::test(start_paused = true)]
async fn a_result_that_came_while_the_stream_was_not_read_survives_its_drop() {
    let (agent, _) = after(naps(&[10]), [Log::default().nap()]);
    let mut stream = agent.stream("Go");
    while !matches!(stream.try_next().await.unwrap(), Some(Event::CallRunning { .. })) {}
    sleep(50).await;
    let conversation = stream.conversation().clone();
    drop(stream);
    assert!(conversation.messages().contains("slept 10"));
}

#[tokio::test(start_paused = true)]
async fn a_listener_that_panics_releases_the_conversation() {
    let agent = scripted(["one", "two"]).0.build().unwrap();
    let conversation = agent.conversation();
    let run = agent.run("Go").conversation(&conversation).on_event(|_| panic!("a bug"));
    assert!(tokio::spawn(run.into_future()).await.unwrap_err().is_panic());
    assert_eq!(agent.resume(&conversation).await.unwrap().text(), Some("two"));
}

#[tokio::test(start_paused = true)]
async fn cancel_reaches_a_sub_agent_and_its_spending_still_counts() {
    for is_detached in [false, true] {
        let log = Log::default();
        let (inner, _) = after(naps(&[900]).usage("output_tokens", 5000), [log.nap()]);
        let ask = Tool::new("ask", "Delegate.", move |Nothing {}, call| {
            let run = inner.run("Look").parent(&call).into_future();
            async move {
                let result = if is_detached { tokio::spawn(run).await? } else { run.await };
                Ok(result?.text.clone())
            }
        });
        let (agent, _) = after(call("ask"), [ask]);
        let result = stopped(meddle(&agent, async |it| it.cancel()).await);
        sleep(1000).await;
        assert_eq!(log.entries(), ["start 900"]);
        assert!(result.conversation.usage().output_tokens > 5000);
        assert!(is_detached || result.usage.output_tokens > 5000);
    }
}

#[tokio::test(start_paused = true)]
async fn cancel_drops_the_request_in_flight() {
    let (agent, model) = after(Reply::from("stuck").fault(Fault::Stall), []);
    let result = stopped(meddle(&agent, async |it| it.cancel()).await);
    assert_eq!(agent.resume(&result.conversation).await.unwrap().text(), Some("done"));
    assert_eq!(model.requests()[0], model.requests()[1]);
}

#[tokio::test(start_paused = true)]
async fn a_message_waits_for_the_results_unless_it_interrupts() {
    let (agent, model) = after(naps(&[900]), [Log::default().nap().cancellable()]);
    meddle(&agent, async |it| assert!(it.say("In euros").is_ok())).await.unwrap();
    assert_eq!(results(&model), ["slept 900"]);
    assert!(model.requests()[1].contains("In euros"));

    let (agent, model) = after(naps(&[900]), [Log::default().nap().cancellable()]);
    let start = Instant::now();
    meddle(&agent, async |it| assert!(it.interrupt("Stop that").is_ok())).await.unwrap();
    assert_eq!(start.elapsed().as_millis(), 50);
    assert_error(&results(&model)[0], "nterrupted");
}

#[tokio::test(start_paused = true)]
async fn a_second_run_at_the_same_time_is_refused_and_does_no_harm() {
    let (agent, model) = after(naps(&[900]), [Log::default().nap()]);
    let second = async |conversation: &Conversation| {
        let refused = agent.run("Me too").conversation(conversation).await.unwrap_err();
        assert_eq!(refused.code(), Some(ErrorCode::Busy));
    };
    assert_eq!(meddle(&agent, second).await.unwrap().text(), Some("done"));
    assert!(!model.requests()[1].contains("Me too"));
}

#[test]
fn other_threads_can_say_cancel_and_snapshot_throughout() {
    let runtime = tokio::runtime::Builder::new_multi_thread().enable_time().build().unwrap();
    let script = ScriptedModel::new([naps(&[0, 1]), naps(&[1]), "done".into()]).cycle();
    let model = Scripted::from(script);
    let builder = Agent::builder("m").transport(model.clone()).tool(Log::default().nap());
    let agent = builder.max_turns(1000).build().unwrap();
    let conversation = agent.conversation();

    std::thread::scope(|scope| {
        let meddler = scope.spawn(|| {
            for n in 0..60 {
                conversation.say(format!("Note {n}.")).unwrap();
                agent.restore(&conversation.snapshot()).unwrap();
                std::thread::sleep(Duration::from_micros(700));
                if n % 4 == 0 {
                    conversation.cancel();
                }
            }
        });
        let mut is_last = false;
        while !is_last {
            is_last = meddler.is_finished();
            let outcome =
                runtime.block_on(agent.run("Go").conversation(&conversation).into_future());
            let stop =
                outcome.map_or_else(|error| error.result().unwrap().stop, |result| result.stop);
            assert!(matches!(stop, Stop::EndTurn | Stop::Cancelled), "{stop}");
        }
    });

    let sent = last_request(&model).to_string();
    assert!((0..60).all(|n| sent.matches(&format!("Note {n}.")).count() == 1));
}
