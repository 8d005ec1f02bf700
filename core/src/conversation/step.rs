//! What [`poll`](super::Conversation::poll) tells the host to do.

use crate::content::Status;
use crate::names::named_enum;

macro_rules! handles {
    ($($(#[$doc:meta])* $name:ident;)*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        #[cfg_attr(feature = "serde", derive(serde::Serialize))]
        pub struct $name(
            /// The number, for hosts that carry it across a language boundary or store it.
            pub u32,
        );
    )*};
}

handles! {
    /// One sending of a request. A conversation never uses a number twice.
    Attempt;
    /// One call of a tool. A conversation never uses a number twice.
    Call;
    /// A user message, to [`rewind`](super::Conversation::rewind) to: the number of user messages
    /// that came before it, trimmed ones included.
    Mark;
}

/// What the host does next.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Step {
    /// Send [`request`](super::Conversation::request), and hand the response to `begin`, `feed`
    /// and `end`, or report `fail`.
    Send(Attempt),
    /// Run [`call`](super::Conversation::call), and `answer` or `defer` it. Poll again at once if
    /// tools can run side by side.
    Call(Call),
    /// Look at this call of a tool with [`Approval::Review`](crate::Approval::Review), and
    /// `approve`, `deny` or `hold` it.
    Review(Call),
    /// Store a snapshot, then say `saved`.
    Checkpoint,
    /// Stop this call or attempt. For a call, then say `answer` or `aborted`.
    Abort(Abort),
    /// Wait for input, but no longer than until this time.
    Wait(Option<u64>),
    /// The run is over, for now.
    Done(Stop),
}

/// What to stop.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Abort {
    /// A request in flight.
    Attempt(Attempt),
    /// A running tool.
    Call(Call),
}

named_enum! {
    /// Why a run ended.
    pub enum Stop {
        /// The model has answered.
        EndTurn = "end_turn",
        /// The model wrote one of the `stop_sequences`.
        StopSequence = "stop_sequence",
        /// A call is held until `approve` or `deny`.
        NeedsApproval = "needs_approval",
        /// A call that was deferred, or started before a restore, waits for `answer`.
        NeedsResults = "needs_results",
        /// The run has had `max_turns` replies.
        MaxTurns = "max_turns",
        /// The model made the same calls and got the same results `max_repeats` times in a row.
        RepeatedCalls = "repeated_calls",
        /// The run has spent its `token_budget`.
        TokenBudget = "token_budget",
        /// The run has spent its `cost_budget`.
        CostBudget = "cost_budget",
        /// The run has passed its `deadline_ms`.
        Deadline = "deadline",
        /// The reply was cut off at `max_tokens`.
        MaxTokens = "max_tokens",
        /// The conversation has outgrown the model's context window.
        ContextWindow = "context_window",
        /// The model declined.
        Refusal = "refusal",
        /// The host cancelled.
        Cancelled = "cancelled",
        /// The conversation has outgrown its buffer.
        OutOfSpace = "out_of_space",
        /// Something failed: see [`failure`](super::Conversation::failure).
        Error = "error",
        /// The provider gave another reason: see [`stop_reason`](super::Conversation::stop_reason).
        Other = "other",
    }
}

impl Stop {
    /// Whether the run's text is the model's finished answer.
    pub const fn is_answer(self) -> bool {
        matches!(self, Self::EndTurn | Self::StopSequence)
    }

    /// Whether the run goes on by itself once the host has decided on or answered its calls.
    pub const fn awaits_host(self) -> bool {
        matches!(self, Self::NeedsApproval | Self::NeedsResults)
    }
}

named_enum! {
    /// How a call ended.
    pub enum Outcome {
        /// The tool succeeded.
        Ok = "ok",
        /// The tool failed.
        Error = "error",
        /// The tool goes on in the background.
        Running = "running",
        /// It did not run: no such tool is available, or the input is invalid.
        Rejected = "rejected",
        /// It did not run: the host denied it.
        Denied = "denied",
        /// It did not run: the run ended, or an earlier action of its toolset failed.
        NotRun = "not_run",
        /// It was aborted at its timeout, with unknown effect.
        TimedOut = "timed_out",
        /// It was aborted or lost, with unknown effect.
        Interrupted = "interrupted",
    }
}

impl From<Status> for Outcome {
    fn from(status: Status) -> Self {
        match status {
            Status::Ok => Self::Ok,
            Status::Error => Self::Error,
            Status::Running => Self::Running,
        }
    }
}

named_enum! {
    /// Where a call stands.
    pub enum CallState {
        /// It has not started.
        Waiting = "waiting",
        /// It needs `approve` or `deny`.
        Held = "held",
        /// It has been handed out.
        Running = "running",
        /// The host will `answer` it later.
        Deferred = "deferred",
        /// It was started before the snapshot was taken, and has no result.
        Lost = "lost",
        /// It has its result.
        Settled = "settled",
    }
}

/// A call, as the host sees it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct CallInfo<'a> {
    /// The handle that `answer`, `approve` and the like take.
    pub call: Call,
    /// Its id on the wire, unique in the history: a good idempotency key.
    pub id: &'a str,
    /// The tool's name, or the member's within its toolset.
    pub name: &'a str,
    /// The toolset, such as `browser`.
    pub toolset: Option<&'a str>,
    /// A JSON object, exactly as the model wrote it.
    pub input: &'a str,
    /// The index in `tools` of the tool or toolset, if there is one of that name.
    pub tool: Option<usize>,
    /// Where the call stands.
    pub state: CallState,
}
