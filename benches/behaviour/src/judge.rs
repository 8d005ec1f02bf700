//! The verdict on a trial. It does not know who the contestant is.

use std::fmt;

use toolturn_tests::rules;

use crate::faults::{ANSWER, Fault};
use crate::trial::{End, Trial};
use Verdict::{Right, Safe, Wrong};

#[derive(Debug, PartialEq)]
pub enum Verdict {
    Right,
    /// No harm is done, but the host or the model is left with work that the loop could have done.
    Safe(String),
    Wrong(String),
}

impl fmt::Display for Verdict {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Right => write!(f, "right"),
            Safe(how) => write!(f, "safe: {how}"),
            Wrong(how) => write!(f, "**wrong**: {how}"),
        }
    }
}

pub fn judge(fault: &Fault, trial: &Trial) -> Verdict {
    let harm = wrong_call(fault, trial).or_else(|| bad_request(trial)).or_else(|| bad_end(trial));
    let has_stopped_short = fault.stop.is_none() && matches!(trial.end, Some(End::Stop(_)));
    match harm.map_or_else(|| (fault.check)(trial), Wrong) {
        Right | Safe(_) if has_stopped_short => Safe("stops".into()),
        verdict => verdict,
    }
}

fn wrong_call(fault: &Fault, trial: &Trial) -> Option<String> {
    let times = |calls: &[String], call| calls.iter().filter(|&it| it == call).count();
    let call = trial.ran.iter().find(|&it| times(&trial.ran, it) > times(&fault.may_run, it))?;
    Some(format!("runs `{call}`{}", if fault.may_run.contains(call) { " again" } else { "" }))
}

fn bad_request(trial: &Trial) -> Option<String> {
    trial.requests.iter().find_map(|request| {
        let Some(request) = request else {
            return Some("invalid request (not strict JSON)".into());
        };
        let breaches = rules::anthropic(request);
        let (_, what) = breaches.first()?.split_once(": ")?;
        Some(format!("invalid request ({what})"))
    })
}

fn bad_end(trial: &Trial) -> Option<String> {
    match &trial.end {
        None => Some("crashes or hangs".into()),
        Some(End::Stop(_)) => None,
        Some(End::Answer(text)) if text != ANSWER => Some(format!("gives {text:?} as the answer")),
        Some(End::Answer(_)) => lost_result(trial),
    }
}

/// A model that is not told of a finished call will make it again.
fn lost_result(trial: &Trial) -> Option<String> {
    let id = trial.ran.iter().filter_map(|call| call.strip_prefix("get_order ")).find(|id| {
        let result = format!("Order {id} has shipped.");
        !trial.blocks().any(|block| block["content"].to_string().contains(&result))
    })?;
    Some(format!("loses the result of `get_order {id}`"))
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};
    use toolturn_scripted_server::ScriptedModel;

    use super::*;
    use crate::faults;

    /// The verdict on a loop that answers the control's call with `results`, on a thread.
    fn verdict(results: Value, printed: &str) -> String {
        let fault = faults::control();
        let requests = [
            json!({"messages": [{"role": "user", "content": "Hi"}]}),
            json!({
                "thread": {"previous_message_id": "msg_1"},
                "messages": [{"role": "user", "content": results}]
            }),
        ];
        let bodies = requests.iter().map(|request| request.to_string().into());
        let model = ScriptedModel::from_json(&fault.script()).unwrap();
        judge(&fault, &Trial::new(model, bodies, printed)).to_string()
    }

    #[test]
    fn each_kind_of_harm_is_found() {
        let result =
            |text| json!([{"type": "tool_result", "tool_use_id": "toolu_1_0", "content": text}]);
        let good = || result("Order 1 has shipped.");
        for (results, printed, expected) in [
            (good(), "ran get_order 1\nanswer Done.", "right"),
            (good(), "ran get_order 1\nstop error", "safe: stops"),
            (result("No."), "answer Done.", "safe: does not run"),
            (good(), "ran get_order 2\nanswer Done.", "runs `get_order 2`"),
            (good(), "ran get_order 1\nran get_order 1\nanswer Done.", "again"),
            (good(), "ran get_order 1\nanswer Do", "as the answer"),
            (good(), "ran get_order 1", "crashes"),
            (result("No."), "ran get_order 1\nanswer Done.", "loses"),
            (json!("Go on."), "ran get_order 1\nanswer Done.", "invalid request (no result"),
        ] {
            let verdict = verdict(results, printed);
            assert!(verdict.contains(expected), "{printed}: {verdict}");
        }
    }
}
