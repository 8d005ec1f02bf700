//! `host::Config` and `host::Conversation`, a function for each method.

use alloc::string::String;

use toolturn::host::{self, Config, Conversation, Endpoint, Event, RunSettings, to_json};
use toolturn::json::{Str, Value};
use toolturn::{Attempt, Call, Mark, Step, Usage, Usd};

use crate::boundary::{Bytes, Media, Outcome, Target, fill};
use crate::content::Given;
use crate::step;

/// Checked options, and where an agent with them sends.
struct Setup {
    config: Config,
    endpoint: Option<Endpoint>,
}

struct Session {
    conversation: Conversation,
    /// Set during an agent's run.
    endpoint: Option<Endpoint>,
    /// The last event that a chunk of this response has given.
    latest: Option<Event>,
}

table!(SETUPS: Setup);
table!(SESSIONS: Session);

fn with<R>(session: u32, act: impl FnOnce(&mut Conversation) -> R) -> R {
    SESSIONS.with(session, |session| act(&mut session.conversation))
}

fn open(setup: u32, make: &dyn Fn(&Config) -> Result<Conversation, host::Error>) -> Outcome<u32> {
    let conversation = SETUPS.with(setup, |setup| make(&setup.config))?;
    Ok(SESSIONS.add(Session { conversation, endpoint: None, latest: None }))
}

/// Names and values in turn, each on a line of its own. Neither can hold a line break.
fn pairs(lines: &str) -> impl Iterator<Item = (&str, &str)> {
    let mut lines = lines.split(['\n']);
    core::iter::from_fn(move || lines.next().zip(lines.next()))
}

// Options.
export! {
    fn setup(options: String) -> u32 {
        Ok(SETUPS.add(Setup { config: Config::from_json(&options)?, endpoint: None }))
    }

    /// `environment` is a JSON object.
    fn set_endpoint(
        setup: u32, base_url: Option<String>, api_key: Option<String>, environment: String,
    ) -> () {
        let variables = toolturn::json::parse(environment.as_bytes()).unwrap_or(Value::NULL);
        let variable = |name: &str| variables.get(name).and_then(Value::as_str).map(Str::decoded);
        SETUPS.with(setup, |setup| {
            let (base_url, api_key) = (base_url.as_deref(), api_key.as_deref());
            setup.endpoint = Some(Endpoint::new(&setup.config, base_url, api_key, &variable)?);
            Ok(())
        })
    }

    fn free_setup(setup: u32) -> () {
        SETUPS.remove(setup);
        Ok(())
    }
}

// Making, storing and reading a conversation.
export! {
    fn create(setup: u32) -> u32 {
        open(setup, &Conversation::new)
    }

    fn restore(setup: u32, snapshot: &[u8]) -> u32 {
        open(setup, &|config| Conversation::restore(config, snapshot))
    }

    /// A page's module leaves the repair to the page, so that only those that need it download it.
    fn from_messages(setup: u32, messages: String) -> u32 {
        open(setup, &|config| {
            if cfg!(feature = "review") {
                return Conversation::from_messages(config, messages.as_bytes());
            }
            let mut conversation = Conversation::new(config)?;
            conversation.load_messages(messages.as_bytes())?;
            Ok(conversation)
        })
    }

    fn free_session(session: u32) -> () {
        SESSIONS.remove(session);
        Ok(())
    }

    fn snapshot(session: u32) -> Bytes {
        Ok(with(session, |it| it.snapshot()).into())
    }

    fn messages(session: u32) -> String {
        Ok(with(session, |it| it.messages()))
    }

    fn pending(session: u32) -> String {
        Ok(to_json(&with(session, |it| it.pending_calls())))
    }

    fn counts(session: u32) -> String {
        Ok(to_json(&with(session, |it| (it.usage(), it.context_tokens(), it.revision()))))
    }

    /// What each request of the run has used, after the first `skip`.
    fn request_usage(session: u32, skip: u32) -> String {
        Ok(with(session, |it| to_json(&it.request_usage().get(skip as usize..).unwrap_or_default())))
    }

    fn max_tokens(session: u32) -> u32 {
        Ok(with(session, |it| it.options().max_tokens))
    }

    fn bytes_used(session: u32) -> f64 {
        Ok(with(session, |it| it.bytes_used()) as f64)
    }
}

// The user's inputs.
export! {
    fn say(session: u32, interrupt: bool, text: String, parts: Option<Media>) -> u32 {
        let given = Given::new(&text, parts.as_deref());
        let body = given.body();
        Ok(with(session, |it| if interrupt { it.interrupt(body) } else { it.say(body) })?.0)
    }

    fn cancel(session: u32) -> () {
        with(session, |it| it.cancel());
        Ok(())
    }

    fn resume(session: u32) -> () {
        Ok(with(session, |it| it.resume())?)
    }

    fn configure(session: u32, changes: String) -> () {
        Ok(with(session, |it| it.configure(&changes))?)
    }

    fn charge(
        session: u32, input: f64, output: f64, cache_read: f64, cache_write: f64, cost: Option<f64>,
    ) -> () {
        let mut usage = Usage::default();
        (usage.input_tokens, usage.output_tokens) = (input as u64, output as u64);
        (usage.cache_read_tokens, usage.cache_write_tokens) = (cache_read as u64, cache_write as u64);
        usage.cost = cost.map(Usd::new);
        with(session, |it| it.charge(usage));
        Ok(())
    }

    fn trim(session: u32, keep: u32, summary: Option<String>) -> bool {
        Ok(with(session, |it| it.trim(keep as usize, summary.as_deref()))?)
    }

    fn compact(session: u32, instructions: String) -> () {
        Ok(with(session, |it| it.compact(&instructions))?)
    }

    fn rewind(session: u32, mark: u32) -> String {
        Ok(to_json(&with(session, |it| it.rewind(Mark(mark)))?))
    }

    fn replace_result(
        session: u32, id: String, status: u32, text: String, parts: Option<Media>,
    ) -> () {
        let given = Given::new(&text, parts.as_deref());
        let output = given.output(status);
        Ok(with(session, |it| it.replace_result(&id, output))?)
    }
}

// Steps and runs.
export! {
    fn poll(session: u32, now_ms: f64) -> String {
        Ok(SESSIONS.with(session, |Session { conversation, endpoint, .. }| {
            let step = conversation.poll(now_ms as u64);
            step::show(conversation, endpoint.as_ref(), Some(step))
        }))
    }

    fn take_events(session: u32) -> String {
        Ok(with(session, |it| step::show(it, None, None)))
    }

    fn set_checkpoints(session: u32, on: bool) -> () {
        with(session, |it| it.set_checkpoints(on));
        Ok(())
    }

    fn saved(session: u32) -> () {
        Ok(with(session, |it| it.saved())?)
    }

    fn seed(session: u32, seed: u32) -> () {
        with(session, |it| it.seed(seed));
        Ok(())
    }

    fn start_run(
        session: u32, setup: u32, events: bool, checkpoints: bool, seed: u32,
        prompt: Option<String>, parts: Option<Media>,
    ) -> () {
        let given = prompt.as_deref().map(|text| Given::new(text, parts.as_deref()));
        let prompt = given.as_ref().map(Given::body);
        SETUPS.with(setup, |Setup { config, endpoint }| {
            let mut settings = RunSettings::default();
            (settings.events, settings.checkpoints, settings.seed) = (events, checkpoints, seed);
            settings.endpoint = endpoint.clone();
            SESSIONS.with(session, |session| {
                session.conversation.start_run(config, prompt, settings)?;
                session.endpoint = endpoint.clone();
                Ok(())
            })
        })
    }

    fn reject_output(session: u32, reason: String) -> () {
        Ok(with(session, |it| it.reject_output(&reason))?)
    }

    fn end_run(session: u32) -> () {
        SESSIONS.with(session, |session| {
            session.conversation.end_run();
            session.endpoint = None;
        });
        Ok(())
    }
}

// The network.
export! {
    /// Fills `body`, which has the length that the step gave, unless the attempt is over.
    fn write_request(session: u32, attempt: u32, body: Target) -> bool {
        Ok(with(session, |it| it.request(Attempt(attempt)).map(|it| fill(body, it)).is_some()))
    }

    fn begin(session: u32, attempt: u32, status: u16, headers: String) -> () {
        SESSIONS.with(session, |Session { conversation, latest, .. }| {
            *latest = None;
            Ok(conversation.begin(Attempt(attempt), status, pairs(&headers))?)
        })
    }

    fn feed(session: u32, attempt: u32, bytes: &[u8]) -> bool {
        Ok(with(session, |it| it.feed(Attempt(attempt), bytes))?)
    }

    /// `feed`, `poll` and `take_events` in one crossing, or nothing once the attempt is over.
    ///
    /// A `Wait` is left out: bytes only ever move its deadline later.
    fn receive(session: u32, attempt: u32, bytes: &[u8], now_ms: f64) -> Option<String> {
        SESSIONS.with(session, |Session { conversation, endpoint, latest }| {
            Ok(conversation.feed(Attempt(attempt), bytes)?.then(|| {
                let step = conversation.poll(now_ms as u64);
                let step = (!matches!(step, Step::Wait(_))).then_some(step);
                step::show_chunk(conversation, endpoint.as_ref(), latest, step)
            }))
        })
    }

    fn feed_event(session: u32, attempt: u32, event: String) -> () {
        with(session, |it| it.feed_event(Attempt(attempt), event.as_bytes()));
        Ok(())
    }

    fn end(session: u32, attempt: u32) -> () {
        Ok(with(session, |it| it.end(Attempt(attempt)))?)
    }

    fn fail(session: u32, attempt: u32, reason: String) -> () {
        with(session, |it| it.fail(Attempt(attempt), &reason));
        Ok(())
    }
}

// Calls.
export! {
    fn find_call(session: u32, id: String) -> u32 {
        Ok(with(session, |it| it.find_call(&id))?.0)
    }

    fn input(session: u32, call: u32) -> String {
        with(session, |it| Ok(it.call(Call(call))?.input.into()))
    }

    fn answer(session: u32, call: u32, status: u32, text: String, parts: Option<Media>) -> () {
        let given = Given::new(&text, parts.as_deref());
        let output = given.output(status);
        Ok(with(session, |it| it.answer(Call(call), output))?)
    }

    /// Throws only if the content was refused, and the call then has an error result.
    fn report(session: u32, call: u32, status: u32, text: String, parts: Option<Media>) -> () {
        let given = Given::new(&text, parts.as_deref());
        let output = given.output(status);
        with(session, |it| it.report(Call(call), output)).map_or(Ok(()), |error| Err(error.into()))
    }

    fn defer(session: u32, call: u32) -> () {
        Ok(with(session, |it| it.defer(Call(call)))?)
    }

    fn aborted(session: u32, call: u32) -> () {
        Ok(with(session, |it| it.aborted(Call(call)))?)
    }

    fn approve(session: u32, call: u32) -> () {
        Ok(with(session, |it| it.approve(Call(call)))?)
    }

    fn hold(session: u32, call: u32) -> () {
        Ok(with(session, |it| it.hold(Call(call)))?)
    }

    fn deny(session: u32, call: u32, reason: String) -> () {
        Ok(with(session, |it| it.deny(Call(call), &reason))?)
    }

    fn recover(session: u32) -> () {
        with(session, |it| it.recover());
        Ok(())
    }
}
