use toolturn_tokio::{Error, ErrorCode, Stop};

use crate::support::*;

#[tokio::test(start_paused = true)]
async fn a_tool_starts_only_once_the_save_has_finished() {
    let log = &Log::default();
    let (agent, _) = after(naps(&[1]), [log.nap()]);
    let mut revisions = Vec::new();
    let run = agent.run("Go").checkpoint(|conversation| {
        revisions.push(conversation.revision());
        async move {
            sleep(100).await;
            log.add("saved");
            Ok(())
        }
    });
    run.await.unwrap();
    assert_eq!(log.entries(), ["saved", "start 1", "end 1", "saved", "saved"]);
    assert!(revisions.is_sorted_by(|earlier, later| earlier < later));
}

#[tokio::test(start_paused = true)]
async fn if_the_save_fails_no_tool_starts_and_the_run_can_be_resumed() {
    let log = Log::default();
    let (agent, model) = after(naps(&[1]), [log.nap()]);
    let error =
        agent.run("Go").checkpoint(|_| async { Err("disk full".into()) }).await.unwrap_err();

    assert_eq!(error.to_string(), "a checkpoint was not saved: disk full");
    let Error::Checkpoint { result, .. } = error else { unreachable!() };
    assert_eq!((result.stop, log.entries().len()), (Stop::Cancelled, 0));
    agent.resume(&result.conversation).await.unwrap();
    assert_eq!(results(&model), ["slept 1"]);
}

#[tokio::test(start_paused = true)]
async fn a_cancelled_run_gives_up_on_a_save_that_hangs() {
    let log = Log::default();
    let (agent, _) = after(naps(&[1]), [log.nap()]);
    let started = tokio::time::Instant::now();
    let run = agent.run("Go").checkpoint(|conversation| async move {
        sleep(10).await;
        conversation.cancel();
        std::future::pending().await
    });
    let Err(Error::Stopped(result)) = run.await else { unreachable!() };
    assert_eq!((result.stop, log.entries().len()), (Stop::Cancelled, 0));
    assert_eq!(started.elapsed().as_secs(), 5);
}

#[tokio::test]
async fn an_answer_that_was_not_saved_is_an_error_that_holds_it() {
    let agent = scripted(["done"]).0.build().unwrap();
    let error =
        agent.run("Go").checkpoint(|_| async { Err("disk full".into()) }).await.unwrap_err();
    assert_eq!(error.result().unwrap().text(), Some("done"));
}

#[tokio::test(start_paused = true)]
async fn a_call_that_had_started_runs_again_only_if_it_is_idempotent() {
    let mut snapshots = Vec::new();
    let run = after(naps(&[1]), [Log::default().nap()]).0.run("Go").checkpoint(|conversation| {
        snapshots.push(conversation.snapshot());
        async { Ok(()) }
    });
    run.await.unwrap();

    for is_idempotent in [false, true] {
        let log = Log::default();
        let nap = if is_idempotent { log.nap().idempotent() } else { log.nap() };
        let (agent, model) = after("done".into(), [nap]);
        agent.resume(&agent.restore(&snapshots[0]).unwrap()).await.unwrap();
        assert_eq!(!log.entries().is_empty(), is_idempotent);
        assert_eq!(results(&model) == ["slept 1"], is_idempotent);
        let damaged = agent.restore(&snapshots[0][..40]).unwrap_err();
        assert_eq!(damaged.code(), Some(ErrorCode::BadSnapshot));
    }
}
