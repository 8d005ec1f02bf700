package toolturn

/** Why a run ended. Stops are strings, the same in every language; newer releases may add more. */
object Stop {
    const val END_TURN: String = "end_turn"
    const val STOP_SEQUENCE: String = "stop_sequence"
    const val NEEDS_APPROVAL: String = "needs_approval"
    const val NEEDS_RESULTS: String = "needs_results"
    const val MAX_TURNS: String = "max_turns"
    const val REPEATED_CALLS: String = "repeated_calls"
    const val TOKEN_BUDGET: String = "token_budget"
    const val COST_BUDGET: String = "cost_budget"
    const val DEADLINE: String = "deadline"
    const val MAX_TOKENS: String = "max_tokens"
    const val CONTEXT_WINDOW: String = "context_window"
    const val REFUSAL: String = "refusal"
    const val CANCELLED: String = "cancelled"
    const val OUT_OF_SPACE: String = "out_of_space"
    const val ERROR: String = "error"
    const val OTHER: String = "other"
}

/** How a call ended. */
object Outcome {
    const val OK: String = "ok"
    const val ERROR: String = "error"
    const val RUNNING: String = "running"
    const val REJECTED: String = "rejected"
    const val DENIED: String = "denied"
    const val NOT_RUN: String = "not_run"
    const val TIMED_OUT: String = "timed_out"
    const val INTERRUPTED: String = "interrupted"
}

/** Where a call stands. */
object CallState {
    const val WAITING: String = "waiting"
    const val HELD: String = "held"
    const val RUNNING: String = "running"
    const val DEFERRED: String = "deferred"

    /** It was started before the snapshot was taken, and has no result. */
    const val LOST: String = "lost"
    const val SETTLED: String = "settled"
}
