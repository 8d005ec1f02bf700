use toolturn_tokio::{ErrorCode, Stop, Tool, ToolContext, ToolResult};

use crate::support::*;

#[tokio::test(start_paused = true)]
async fn held_calls_are_decided_one_by_one_after_a_restore() {
    let log = Log::default();
    let (agent, model) = after(naps(&[1, 2]), [log.nap().approval()]);
    let held = agent.run("Go").await.unwrap();
    assert_eq!((held.stop, held.text(), log.entries().len()), (Stop::NeedsApproval, None, 0));

    let conversation = agent.restore(&held.conversation.snapshot()).unwrap();
    assert_eq!(conversation.pending(), held.pending);
    conversation.approve(&held.pending[0].id).unwrap();
    assert_eq!(agent.resume(&conversation).await.unwrap().pending.len(), 1);
    conversation.deny(&held.pending[1].id, "Too long.").unwrap();
    assert_eq!(conversation.approve("nobody").unwrap_err().code(), Some(ErrorCode::UnknownCall));

    assert_eq!(agent.resume(&conversation).await.unwrap().text(), Some("done"));
    assert_eq!(log.entries(), ["start 1", "end 1"]);
    assert_error(&results(&model)[1], "Too long.");
}

#[tokio::test(start_paused = true)]
async fn a_function_decides_which_calls_are_held_and_a_panic_holds() {
    let log = Log::default();
    let nap = log.nap().approval_if(|Nap { ms }, call: ToolContext| async move {
        sleep(5).await;
        assert!(ms != 13, "unlucky");
        ms > *call.get::<u64>().unwrap()
    });
    let (agent, _) = after(naps(&[1, 500, 13]), [nap]);

    let held = agent.run("Go").context(100_u64).await.unwrap();

    let inputs: Vec<_> = held.pending.iter().map(|call| call.input.0.as_str()).collect();
    assert_eq!(inputs, [r#"{"ms":500}"#, r#"{"ms":13}"#]);
    assert_eq!(log.entries(), ["start 1", "end 1"]);
    assert_eq!(held.tool_failures[0].error.to_string(), "The tool panicked: unlucky");
}

#[tokio::test(start_paused = true)]
async fn a_verdict_that_comes_after_a_cancel_runs_nothing() {
    let log = Log::default();
    let nap = log.nap().approval_if(|Nothing {}, call: ToolContext| async move {
        call.signal().cancelled().await;
        false
    });
    let (agent, _) = after(naps(&[1]), [nap]);
    let conversation = agent.conversation();
    for run in [agent.run("Go").conversation(&conversation), agent.resume(&conversation)] {
        let (outcome, ()) = tokio::join!(run.into_future(), async {
            sleep(10).await;
            conversation.cancel();
        });
        assert_eq!(stopped(outcome).stop, Stop::Cancelled);
        sleep(10).await;
    }
    assert!(log.entries().is_empty());
}

#[tokio::test(start_paused = true)]
async fn a_call_can_be_approved_while_its_sibling_runs() {
    let log = Log::default();
    let nap = log.nap().approval_if(|Nap { ms }, _| async move { ms < 100 });
    let (agent, _) = after(naps(&[500, 1]), [nap]);
    let conversation = agent.conversation();
    let run = agent.run("Go").conversation(&conversation);
    let (result, ()) = tokio::join!(run.into_future(), async {
        sleep(50).await;
        conversation.approve(&conversation.pending()[1].id).unwrap();
    });
    assert_eq!(result.unwrap().stop, Stop::EndTurn);
    assert_eq!(log.entries(), ["start 500", "start 1", "end 1", "end 500"]);
}

#[tokio::test]
async fn a_deferred_result_is_given_later_and_its_work_is_not_cancelled() {
    let (sender, started) = std::sync::mpsc::channel();
    let job = Tool::new("job", "Start a job.", move |Nothing {}, call| {
        sender.send(call).unwrap();
        async { Ok(ToolResult::deferred()) }
    });
    let (agent, model) = after(call("job"), [job]);
    let waiting = agent.run("Go").await.unwrap();
    let call = started.recv().unwrap();
    assert_eq!((waiting.stop, waiting.text()), (Stop::NeedsResults, None));
    assert!(!call.signal().is_cancelled());

    let conversation = agent.restore(&waiting.conversation.snapshot()).unwrap();
    let refused = conversation.answer(call.call_id(), ToolResult::deferred()).unwrap_err();
    assert_eq!(refused.code(), Some(ErrorCode::BadContent));
    conversation.answer(call.call_id(), [1, 2]).unwrap();
    let twice = conversation.answer(call.call_id(), 3).unwrap_err();
    assert_eq!(twice.code(), Some(ErrorCode::AlreadyAnswered));

    agent.resume(&conversation).await.unwrap();
    assert_eq!(results(&model), ["[1,2]"]);
}

#[tokio::test]
async fn a_withdrawn_tool_stays_in_the_request_and_does_not_run() {
    let log = Log::default();
    let (agent, model) = after(naps(&[1]), [log.nap()]);
    let conversation = agent.conversation();
    conversation.configure(|options| options.withdrawn = vec!["nap".into()].into()).unwrap();
    agent.run("Go").conversation(&conversation).await.unwrap();
    assert_eq!(last_request(&model)["tools"][0]["name"], "nap");
    assert_error(&results(&model)[0], "nap");
    assert!(log.entries().is_empty());
}
