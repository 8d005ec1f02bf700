use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use toolturn_tokio::testing::{Fault, Reply};
use toolturn_tokio::{Prices, Tool};
use tracing::field::Field;
use tracing::span::{Attributes, Id, Record};
use tracing::subscriber::DefaultGuard;
use tracing::{Instrument, Subscriber, info_span};
use tracing_subscriber::layer::{Context, Layer, SubscriberExt};
use tracing_subscriber::registry::LookupSpan;

use crate::support::*;

type Fields = BTreeMap<&'static str, String>;

/// Each closed span and each event, under the path of its ancestors' labels.
#[derive(Clone, Default)]
struct Spans(Arc<Mutex<Vec<(String, Fields)>>>);

fn visit(fields: &mut Fields) -> impl FnMut(&Field, &dyn std::fmt::Debug) {
    |field, value| {
        let shown = format!("{value:?}");
        fields.insert(field.name(), serde_json::from_str(&shown).unwrap_or(shown));
    }
}

fn path<S: for<'a> LookupSpan<'a>>(scope: tracing_subscriber::registry::Scope<S>) -> String {
    let labels = scope.from_root().map(|span| {
        let extensions = span.extensions();
        let fields = extensions.get::<Fields>().unwrap();
        let label = ["gen_ai.tool.call.id", "gen_ai.agent.name", "ms"].map(|name| fields.get(name));
        label.into_iter().flatten().next().map_or(span.name(), String::as_str).to_owned()
    });
    labels.collect::<Vec<_>>().join("/")
}

impl<S: Subscriber + for<'a> LookupSpan<'a>> Layer<S> for Spans {
    fn on_new_span(&self, attributes: &Attributes, id: &Id, context: Context<S>) {
        let mut fields = Fields::new();
        attributes.record(&mut visit(&mut fields));
        context.span(id).unwrap().extensions_mut().insert(fields);
    }

    fn on_record(&self, id: &Id, values: &Record, context: Context<S>) {
        values.record(&mut visit(context.span(id).unwrap().extensions_mut().get_mut().unwrap()));
    }

    fn on_event(&self, event: &tracing::Event, context: Context<S>) {
        let mut fields = Fields::new();
        event.record(&mut visit(&mut fields));
        let path = path(context.event_scope(event).unwrap());
        self.0.lock().unwrap().push((format!("{path}#event"), fields));
    }

    fn on_close(&self, id: Id, context: Context<S>) {
        let span = context.span(&id).unwrap();
        let fields = span.extensions().get::<Fields>().unwrap().clone();
        self.0.lock().unwrap().push((path(span.scope()), fields));
    }
}

impl Spans {
    fn collect() -> (Self, DefaultGuard) {
        // With a single subscriber, a span that another test's thread reaches first is cached as off.
        static SECOND: std::sync::LazyLock<tracing::Dispatch> =
            std::sync::LazyLock::new(|| tracing_subscriber::registry().into());
        std::sync::LazyLock::force(&SECOND);
        let spans = Self::default();
        let subscriber = tracing_subscriber::registry().with(spans.clone());
        (spans, tracing::subscriber::set_default(subscriber))
    }

    fn paths(&self) -> Vec<String> {
        let mut paths: Vec<_> = self.0.lock().unwrap().iter().map(|span| span.0.clone()).collect();
        paths.retain(|path| !path.ends_with("#event"));
        paths.sort();
        paths
    }

    /// One field of every span at this path, with `-` where it is not set.
    fn field(&self, path: &str, name: &str) -> Vec<String> {
        let spans = self.0.lock().unwrap();
        let found = spans.iter().filter(|span| span.0 == path);
        found.map(|span| span.1.get(name).cloned().unwrap_or("-".into())).collect()
    }
}

#[tokio::test(start_paused = true)]
async fn spans_have_the_right_parents_under_concurrent_runs_and_calls() {
    let (spans, _guard) = Spans::collect();
    let nap = Tool::new("nap", "Delegate.", |Nap { ms }, call| async move {
        sleep(ms).await;
        sleep(25).instrument(info_span!("work", ms)).await;
        let inner = scripted(["found"]).0.trace_name(format!("inner{ms}")).build()?;
        Ok(inner.run("Look").parent(&call).await?.text.clone())
    });
    let run = |name, lengths| {
        let builder = scripted([naps(lengths), "done".into()]).0.tool(nap.clone());
        builder.trace_name(name).build().unwrap().run("Go").into_future()
    };

    let (a, b) = tokio::join!(run("a", &[30, 10]).instrument(info_span!("web")), run("b", &[20]));

    assert!(a.is_ok() && b.is_ok());
    let mut expected = ["web", "web/a", "web/a/chat", "web/a/chat", "b", "b/chat", "b/chat"]
        .map(String::from)
        .to_vec();
    for (call, ms) in [("web/a/toolu_1_0", 30), ("web/a/toolu_1_1", 10), ("b/toolu_1_0", 20)] {
        let inner = format!("{call}/inner{ms}");
        expected.extend([call.into(), format!("{call}/{ms}"), format!("{inner}/chat"), inner]);
    }
    expected.sort();
    assert_eq!(spans.paths(), expected);
}

#[tokio::test(start_paused = true)]
async fn spans_carry_tokens_cost_sizes_and_errors() {
    let (spans, _guard) = Spans::collect();
    let counts = |reply: Reply, cached| {
        let reply = reply.usage("input_tokens", 100).usage("output_tokens", 10);
        reply.usage("cache_read_input_tokens", cached)
    };
    let calls = counts(naps(&[5]).call("unknown", "{}"), 0);
    let (builder, _) = scripted([Reply::new().status(529), calls, counts("done".into(), 900)]);
    let builder = builder.options(|o| o.prices = Some(Prices::per_million(10.0, 100.0)));
    builder.tool(Log::default().nap()).trace_name("a").build().unwrap().run("Go").await.unwrap();

    let chat = |name| spans.field("a/chat", name);
    assert_eq!(chat("otel.name"), ["chat m"; 3]);
    assert_eq!(chat("gen_ai.provider.name"), ["anthropic"; 3]);
    assert_eq!(chat("error.type"), ["overloaded", "-", "-"]);
    assert_eq!(chat("gen_ai.response.finish_reasons"), ["-", r#"["tool_use"]"#, r#"["end_turn"]"#]);
    assert_eq!(chat("gen_ai.usage.input_tokens")[1..], ["100", "1000"]);
    assert_eq!(chat("gen_ai.usage.cache_read.input_tokens")[1..], ["0", "900"]);
    assert_eq!(chat("gen_ai.usage.cost")[1..], ["0.002", "0.0029"]);
    assert_eq!(spans.field("a", "gen_ai.usage.output_tokens"), ["20"]);
    assert_eq!(spans.field("a", "error.type"), ["-"]);
    assert_eq!(spans.field("a/toolu_2_0", "otel.name"), ["execute_tool nap"]);
    assert_eq!(spans.field("a/toolu_2_0", "toolturn.result.bytes"), ["7"]);
    assert_eq!(spans.field("a/toolu_2_1", "error.type"), ["rejected"]);
    assert_eq!(spans.field("a#event", "gen_ai.tool.name")[0], "nap");
    assert!(spans.field("a#event", "toolturn.tool.cost")[0].parse::<f64>().unwrap() > 0.0);
}

#[tokio::test(start_paused = true)]
async fn a_request_that_fails_says_why() {
    let (spans, _guard) = Spans::collect();
    let replies = [Reply::from("stuck").fault(Fault::Stall), Reply::new().status(401)];
    scripted(replies).0.build().unwrap().run("Go").await.unwrap_err();
    assert_eq!(spans.field("invoke_agent/chat", "error.type"), ["stalled", "authentication"]);
    assert_eq!(spans.field("invoke_agent", "otel.status_code"), ["error"]);
}

#[tokio::test]
async fn content_is_left_out_unless_asked_for() {
    for is_asked in [false, true] {
        let (spans, _guard) = Spans::collect();
        let fails =
            Tool::new("t", "Fail.", |Nothing {}, _| async { Err::<(), _>("SECRET3".into()) });
        let builder = scripted([Reply::new().call("t", r#"{"a":"SECRET2"}"#), "SECRET4".into()]).0;
        let builder = if is_asked { builder.trace_content() } else { builder };
        builder.tool(fails).build().unwrap().run("SECRET1").await.unwrap();

        let all = format!("{:?}", spans.0.lock().unwrap());
        assert!(all.contains("execute_tool t"));
        assert!((1..=4).all(|n| all.contains(&format!("SECRET{n}")) == is_asked), "{all}");
    }
}

#[tokio::test(start_paused = true)]
async fn a_dropped_run_closes_its_spans_as_errors() {
    let stalls = Reply::from("stuck").fault(Fault::Stall);
    for (reply, child, error) in
        [(naps(&[900]), "toolu_1_0", "interrupted"), (stalls, "chat", "aborted")]
    {
        let (spans, _guard) = Spans::collect();
        let run = after(reply, [Log::default().nap()]).0.run("Go");
        tokio::time::timeout(Duration::from_millis(50), run).await.unwrap_err();
        sleep(1).await;
        assert_eq!(spans.field("invoke_agent", "error.type"), ["cancelled"]);
        assert_eq!(spans.field(&format!("invoke_agent/{child}"), "error.type"), [error]);
    }
}
