//! The parts of the protocol that ask something of the runner.

use serde_json::json;
use toolturn_tokio::testing::{Reply, Scripted};
use toolturn_tokio::transport::Request;
use toolturn_tokio::{Agent, Platform, Transport};

use crate::support::*;

#[tokio::test(start_paused = true)]
async fn the_model_goes_on_while_a_background_tool_runs() {
    let log = Log::default();
    let (builder, model) = scripted([naps(&[500]), "Started".into(), "Finished".into()]);
    let agent = builder.tool(log.nap().background()).build().unwrap();

    assert_eq!(agent.run("Go").await.unwrap().text(), Some("Finished"));

    let has_result = model.requests().into_iter().map(|request| request.contains("slept 500"));
    assert_eq!(has_result.collect::<Vec<_>>(), [false, false, true]);
    assert_eq!(log.entries(), ["start 500", "end 500"]);
}

#[tokio::test]
async fn compact_puts_a_summary_in_place_of_the_history() {
    let summary = json!({"type": "compaction", "content": "A summary", "signature": "s"});
    let summary = Reply::new().block(&summary.to_string()).unwrap().stop_reason("compaction");
    let (builder, model) = scripted(["One".into(), summary, "Two".into()]);
    let agent = builder.options(|options| options.compaction = true).build().unwrap();
    let conversation = agent.run("Old question").await.unwrap().conversation;

    conversation.compact("Be brief.").unwrap();
    agent.run("New question").conversation(&conversation).await.unwrap();

    let requests = model.requests();
    assert!(requests[1].contains("Be brief."));
    assert!(requests[2].contains("A summary") && !requests[2].contains("Old question"));
}

#[tokio::test]
async fn a_transport_that_signs_for_a_platform_gets_a_bare_path() {
    let on_vertex = || Agent::builder("m").options(|options| options.platform = Platform::Vertex);
    let signs = |request: Request| async move {
        assert!(request.uri().host().is_none() && request.uri().path().contains("/models/m:"));
        Scripted::new(["done"]).send(request).await
    };
    on_vertex().transport(signs).build().unwrap().run("Go").await.unwrap();
    assert!(on_vertex().api_key("").build().unwrap_err().to_string().contains("base_url"));
}
