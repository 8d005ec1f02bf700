use std::collections::BTreeMap;
use std::time::Duration;

use serde_json::{Value, json};
use tokio::time::Instant;
use toolturn_tokio::testing::{Call, Fault, Reply};
use toolturn_tokio::{Content, ErrorCode, IntoToolResult, Panic, Tool, ToolContext, ToolResult};

use crate::support::*;

fn returning<T: IntoToolResult + Clone + Send + Sync + 'static>(name: &str, value: T) -> Tool {
    Tool::new(name, "A constant.", move |Nothing {}, _| std::future::ready(Ok(value.clone())))
}

#[tokio::test]
async fn a_type_gives_the_schema_and_takes_the_input() {
    #[derive(serde::Deserialize, schemars::JsonSchema)]
    struct Greet {
        /// Whom.
        name: String,
    }
    let greet = Tool::new("greet", "Greet.", |Greet { name }, _| async move { Ok(name + "!") });
    let reply = Reply::new().call("greet", r#"{"name":"Zoë"}"#).call("greet", r#"{"name":1}"#);
    let (agent, model) = after(reply, [greet.strict().extra(json!({"input_examples": []}))]);

    assert_eq!(agent.run("Hi").await.unwrap().text(), Some("done"));

    let tool = &last_request(&model)["tools"][0];
    let schema = json!({
        "type": "object", "required": ["name"], "additionalProperties": false,
        "properties": {"name": {"type": "string", "description": "Whom."}},
    });
    assert_eq!(tool["input_schema"], schema);
    assert_eq!([&tool["strict"], &tool["input_examples"]], [&json!(true), &json!([])]);
    assert_eq!(results(&model)[0], "Zoë!");
    assert_error(&results(&model)[1], "string");
}

#[derive(Debug, serde::Deserialize, schemars::JsonSchema)]
#[allow(dead_code, reason = "only the debug print reads the fields")]
struct Parcel {
    count: u8,
    weight: Option<f64>,
    stops: Vec<Route>,
}

#[derive(Debug, serde::Deserialize, schemars::JsonSchema)]
#[allow(dead_code, reason = "only the debug print reads the fields")]
enum Route {
    Home,
    Locker { number: u64, owner: Option<Nothing> },
}

fn ship() -> Tool {
    Tool::new("ship", "Ship.", |parcel: Parcel, _| async move { Ok(format!("{parcel:?}")) })
}

#[tokio::test]
async fn strict_fits_a_derived_schema_to_the_apis_subset() {
    let strict_advice = |request: Value| {
        let advice = toolturn::lint(request["tools"].to_string().as_bytes()).unwrap();
        advice.iter().filter(|it| it.code.starts_with("strict")).count()
    };
    let reply = Reply::new()
        .call("ship", r#"{"count":1,"stops":["Home",{"Locker":{"number":7}}]}"#)
        .call("ship", r#"{"count":-1,"stops":[]}"#);
    let (agent, model) = after(reply, [ship().extra(json!({"defer_loading": false})).strict()]);
    agent.run("Go").await.unwrap();

    assert_eq!(strict_advice(last_request(&model)), 0);
    assert_eq!(last_request(&model)["tools"][0]["defer_loading"], false);
    assert!(results(&model)[0].contains("number: 7"));
    assert_error(&results(&model)[1], "did not run");

    // Without the flag the schema is as derived, which the API's strict mode would refuse.
    let (agent, model) = after(Reply::from("Hi"), [ship()]);
    agent.run("Go").await.unwrap();
    let mut request = last_request(&model);
    request["tools"][0]["strict"] = true.into();
    assert_eq!(strict_advice(request), 2);
}

#[tokio::test]
async fn strict_keeps_a_bound_that_the_host_has_set() {
    #[derive(serde::Deserialize, schemars::JsonSchema)]
    struct Pay {
        #[schemars(range(max = 100))]
        dollars: u8,
    }
    let pay = Tool::new("pay", "Pay.", |Pay { dollars }, _| async move { Ok(dollars) });
    let (agent, model) = after(Reply::new().call("pay", r#"{"dollars":101}"#), [pay.strict()]);
    agent.run("Go").await.unwrap();
    assert_error(&results(&model)[0], "100");
}

#[tokio::test]
async fn input_that_fits_the_schema_but_not_the_type_does_not_run() {
    #[derive(serde::Deserialize, schemars::JsonSchema)]
    struct Ping {
        address: std::net::Ipv4Addr,
    }
    let ping = Tool::new("ping", "Ping.", |Ping { address }, _| async move { Ok(address) });
    let (agent, model) = after(Reply::new().call("ping", r#"{"address":"nowhere"}"#), [ping]);
    agent.run("Go").await.unwrap();
    assert_error(&results(&model)[0], "did not run, since its input is invalid: invalid IPv4");
}

#[tokio::test]
async fn what_a_tool_returns_reaches_the_model_as_text() {
    let tools = [
        returning("a", "a \"quoted\" str"),
        returning("b", String::from("a string")),
        returning("c", ()),
        returning("d", json!([{"type": "image"}])),
        returning("e", u64::MAX),
        returning("f", None::<u8>),
        returning("g", ToolResult::error("try again")),
        returning("h", BTreeMap::from([((1, 2), 3)])),
    ];
    let reply = tools.iter().fold(Reply::new(), |reply, tool| reply.call(tool.name(), "{}"));
    let (agent, model) = after(reply, tools);
    agent.run("Go").await.unwrap();
    let results = results(&model);
    let image = r#"[{"type":"image"}]"#;
    let max = "18446744073709551615";
    assert_eq!(
        results[..7],
        ["a \"quoted\" str", "a string", "", image, max, "null", "!try again"]
    );
    assert_error(&results[7], "its result is not JSON");
}

#[tokio::test]
async fn rich_content_goes_out_and_bad_content_becomes_an_error() {
    let gif = Content::image(*b"GIF89a\x01\0\x01\0\0\0\0;", "image/gif");
    let good = returning("good", ToolResult::new([Content::text("Look"), gif.clone()]));
    let bad = returning("bad", ToolResult::new([Content::image(*b"BM", "image/bmp")]));
    let (agent, model) = after(call("good").call("bad", "{}"), [good, bad]);

    let result = agent.run([gif, Content::text("Like this?")]).await.unwrap();

    assert_eq!(last_request(&model)["messages"][0]["content"][0]["type"], "image");
    assert_eq!(result_blocks(&model)[0]["content"][1]["source"]["data"], "R0lGODlhAQABAAAAADs=");
    assert_error(&results(&model)[1], "cannot be sent");
    assert_eq!(result.tool_failures[0].name, "bad");
}

#[tokio::test]
async fn errors_and_panics_become_error_results_and_the_originals_are_kept() {
    let fails = Tool::new("fails", "Fail.", |Nothing {}, _| async { Ok("x".parse::<u8>()?) });
    let panics = Tool::new("panics", "Panic.", |Nap { ms }, _| {
        assert!(ms != 1, "before the future");
        async move {
            assert!(ms != 2, "in call {ms}");
            match ms {
                3 => std::panic::panic_any(7_i32),
                _ => Ok(()),
            }
        }
    });
    let reply = (1..=3).fold(call("fails"), |reply, ms| reply.call("panics", json!({"ms": ms})));
    let (agent, model) = after(reply, [fails, panics]);

    let mut result = agent.run("Go").await.unwrap();

    let expected = [
        "!invalid digit found in string",
        "!The tool panicked: before the future",
        "!The tool panicked: in call 2",
        "!The tool panicked.",
    ];
    assert_eq!(results(&model), expected);
    assert!(result.tool_failures[0].error.is::<std::num::ParseIntError>());
    assert_eq!(result.tool_failures[0].call_id, result_blocks(&model)[0]["tool_use_id"]);
    let panic = result.tool_failures.pop().unwrap().error.downcast::<Panic>().unwrap();
    assert_eq!(panic.into_payload().downcast_ref(), Some(&7_i32));
    let next = agent.run("Again").conversation(&result.conversation).await.unwrap();
    assert!(next.tool_failures.is_empty());
}

#[tokio::test(start_paused = true)]
async fn calls_run_side_by_side_and_results_keep_call_order() {
    let (agent, model) = after(naps(&[300, 100, 200]), [Log::default().nap()]);
    let start = Instant::now();
    agent.run("Go").await.unwrap();
    assert_eq!(start.elapsed().as_millis(), 300);
    assert_eq!(results(&model), ["slept 300", "slept 100", "slept 200"]);
}

#[tokio::test(start_paused = true)]
async fn five_hundred_calls_run_eight_at_a_time() {
    let (agent, model) = after(naps(&[10; 500]), [Log::default().nap()]);
    let start = Instant::now();
    agent.run("Go").await.unwrap();
    assert_eq!(start.elapsed().as_millis(), 630);
    assert_eq!(results(&model), ["slept 10"; 500]);
}

#[tokio::test(start_paused = true)]
async fn an_exclusive_tool_runs_alone_and_in_order() {
    let log = Log::default();
    let (agent, _) = after(naps(&[20, 10]), [log.nap().exclusive()]);
    agent.run("Go").await.unwrap();
    assert_eq!(log.entries(), ["start 20", "end 20", "start 10", "end 10"]);
}

#[tokio::test(start_paused = true)]
async fn a_timeout_stops_one_call_and_the_run_goes_on() {
    let log = Log::default();
    let (agent, model) = after(naps(&[900, 10]), [log.nap().timeout(Duration::from_millis(50))]);
    let start = Instant::now();
    agent.run("Go").await.unwrap();
    assert_eq!(start.elapsed().as_millis(), 50);
    sleep(1000).await;
    assert_eq!(log.entries(), ["start 900", "start 10", "end 10"]);
    assert_error(&results(&model)[0], "Timed out");
}

#[tokio::test(start_paused = true)]
async fn an_eager_call_starts_before_its_reply_ends_and_is_stopped_if_that_fails() {
    let log = Log::default();
    let stalls = naps(&[9_000_000, 1]).fault(Fault::Stall).after(6);
    let (agent, model) = after(stalls, [log.nap().idempotent().eager()]);
    agent.run("Go").await.unwrap();
    sleep(10_000_000).await;
    assert_eq!(log.entries(), ["start 9000000"]);
    assert!(results(&model).is_empty());
}

#[tokio::test]
async fn a_result_is_cut_to_the_size_that_its_tool_sets() {
    let (agent, model) =
        after(call("big"), [returning("big", "x".repeat(9000)).max_result_bytes(500)]);
    agent.run("Go").await.unwrap();
    assert!((300..700).contains(&results(&model)[0].len()));
}

#[tokio::test]
async fn a_tool_sees_its_call_and_the_hosts_context_which_goes_nowhere_else() {
    struct Tenant(&'static str);
    let schema = r#"{"type":"object","properties":{"z":{},"a":{}}}"#;
    let who =
        Tool::from_schema("who", "Who.", schema, |input: Value, call: ToolContext| async move {
            assert!(call.get::<Tenant>().is_some_and(|tenant| tenant.0 == "acme-corp"));
            assert!(call.get::<String>().is_none());
            Ok(format!("{} {} {}", call.call_id(), call.raw_input(), input["a"]))
        });
    let reply = Reply::new().calls([Call::new("who", r#"{"z":1.50,"a":2}"#).id("c1")]);
    let (agent, model) = after(reply, [who]);

    let result = agent.run("Go").context(Tenant("acme-corp")).await.unwrap();

    assert_eq!(results(&model), [r#"c1 {"z":1.50,"a":2} 2"#]);
    assert!(model.requests()[0].contains(schema));
    assert!(!String::from_utf8_lossy(&result.conversation.snapshot()).contains("acme-corp"));
}

#[tokio::test]
async fn wire_definitions_toolsets_and_server_tools() {
    let echo =
        |input: Value, call: ToolContext| async move { Ok(format!("{} {input}", call.name())) };
    let definitions = [
        json!({"type": "bash_20250124", "name": "bash"}),
        json!({"type": "computer_toolset_20260801"}),
        json!({"type": "web_search_20250305", "name": "web_search"}),
    ];
    let tools = [
        Tool::from_definition(&definitions[0], echo).unwrap(),
        Tool::from_definition(&definitions[1], echo).unwrap(),
        Tool::server(&definitions[2]).unwrap(),
    ];
    let reply = Reply::new().call("bash", r#"{"command":"ls"}"#).calls([Call::new(
        "key",
        r#"{"text":"a"}"#,
    )
    .toolset("computer")]);
    let (builder, model) = scripted([reply, "done".into()]);

    builder.tools(tools).options(|o| o.cache = false).build().unwrap().run("Go").await.unwrap();

    assert_eq!(last_request(&model)["tools"], json!(definitions));
    assert_eq!(results(&model), [r#"bash {"command":"ls"}"#, r#"key {"text":"a"}"#]);
    assert_eq!(result_blocks(&model)[1]["toolset_name"], "computer");
    assert_eq!(Tool::server(&definitions[0]).unwrap_err().code(), Some(ErrorCode::BadOption));
}

#[test]
fn bad_tools_are_refused_by_name_when_the_agent_is_built() {
    let build = |tools: Vec<Tool>| scripted(["hi"]).0.tools(tools).build().unwrap_err().to_string();
    assert!(build(vec![returning("twice", 1), returning("twice", 2)]).contains("`twice`"));
    let scalar = Tool::new("scalar", "No object.", |text: String, _| async { Ok(text) });
    assert!(build(vec![scalar]).contains("`scalar`"));
    let bare = vec![toolturn_tokio::toolturn::Tool::new("bare", "No function.", "{}")];
    let refused = scripted(["hi"]).0.options(|o| o.tools = bare.into()).build().unwrap_err();
    assert!(refused.to_string().contains("use `tool`"));
}
