package toolturn

/** What a host that keeps its own loop does next; see [Conversation.poll]. */
sealed interface Step {
    /**
     * POST the body to the base URL and [path], with credentials. Hand the response to `begin`, `feed`
     * and `end`, or report `fail`.
     */
    class Send(val attempt: Int, val path: String, val headers: Map<String, String>, val body: ByteArray) : Step

    /** Run the tool, then `answer` or `defer`. */
    data class Call(val call: toolturn.Call) : Step

    /** Decide on this call: `approve`, `deny` or `hold`. */
    data class Review(val call: toolturn.Call) : Step

    /** Store a snapshot, then say `saved`. */
    data object Checkpoint : Step

    data class AbortAttempt(val attempt: Int) : Step

    /** Stop the call with this handle, then say `answer` or `aborted`. */
    data class AbortCall(val handle: Int) : Step

    /** Wait for input, but no longer than until this time. */
    data class Wait(val untilMs: Long?) : Step

    data class Done(val result: RunResult) : Step
}
