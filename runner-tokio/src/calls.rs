//! The tasks that run tools and approval functions. Each reports to the conversation by itself, so
//! a finished result is kept even if the run is no longer polled.

use std::panic::AssertUnwindSafe;

use futures_util::FutureExt;

use crate::conversation::State;
use crate::tool::Handler;
use crate::trace::CallTrace;
use crate::{BoxError, Panic, ToolContext, ToolFailure, ToolResult};

pub(crate) async fn run(tool: Option<Handler<ToolResult>>, context: ToolContext, trace: CallTrace) {
    let (result, error) = match guarded(tool, &context).await {
        Some(Ok(result)) => (Some(result), None),
        // An error after the signal is most likely the signal's doing, and hides that the effect
        // is unknown.
        Some(Err(error)) if context.signal.is_cancelled() => (None, Some(error)),
        Some(Err(error)) => (Some(ToolResult::error(error.to_string())), Some(error)),
        None => (None, None),
    };
    let call = context.call.handle;
    if let Some(result) = &result {
        trace.result(result);
    }
    context.conversation.change(|state| {
        state.running.remove(&call);
        // These fail only for a call that nothing waits for any more.
        match result.map(|result| result.lend(|output| state.machine.report(call, output))) {
            Some(Some(refusal)) => keep(state, &context, error.or(refusal.map(Into::into))),
            Some(None) => drop(state.machine.defer(call)),
            None => {
                let _ = state.machine.aborted(call);
                keep(state, &context, error);
            }
        }
    });
}

pub(crate) async fn review(needs_approval: Option<Handler<bool>>, context: ToolContext) {
    let Some(verdict) = guarded(needs_approval, &context).await else { return };
    context.conversation.change(|state| {
        let call = context.call.handle;
        if !context.signal.is_cancelled() {
            // This fails only if the host has closed the call meanwhile.
            let _ = match verdict {
                Ok(false) => state.machine.approve(call),
                _ => state.machine.hold(call),
            };
            keep(state, &context, verdict.err());
        }
    });
}

/// Runs the host's function until it returns or panics, or gives `None` once the signal has fired.
async fn guarded<T>(
    function: Option<Handler<T>>,
    context: &ToolContext,
) -> Option<Result<T, BoxError>> {
    let work = async {
        let function = function.ok_or("This agent has no function for the tool.")?;
        function(context.clone()).await
    };
    let caught = AssertUnwindSafe(work).catch_unwind();
    let outcome = context.signal.run_until_cancelled(caught).await?;
    Some(outcome.unwrap_or_else(|payload| Err(Panic::new(payload).into())))
}

fn keep(state: &mut State, context: &ToolContext, error: Option<BoxError>) {
    let (call_id, name) = (context.call_id(), context.name());
    let failure = |error| ToolFailure { call_id: call_id.into(), name: name.into(), error };
    state.failures.extend(error.map(failure));
}
