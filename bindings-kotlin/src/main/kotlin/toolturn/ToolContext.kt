package toolturn

import kotlinx.coroutines.CompletableJob
import kotlinx.coroutines.Job
import kotlinx.serialization.DeserializationStrategy

/**
 * What a tool can know about its call. None of it is in a schema or a snapshot.
 *
 * @property context What was passed to `run(context = ...)`.
 */
class ToolContext internal constructor(val call: Call, val context: Any?, internal val conversation: Conversation) {
    internal val signal: CompletableJob = Job()

    /** The call's id: the same after a restore, so a good idempotency key. */
    val callId: String get() = call.id

    /** Whether the call was aborted. Its coroutine is cancelled too, so most tools need not look. */
    val isCancelled: Boolean get() = signal.isCancelled

    internal fun <Input> decode(input: DeserializationStrategy<Input>): Input = try {
        toolJson.decodeFromString(input, call.rawInput)
    } catch (error: IllegalArgumentException) {
        // Later lines advise the programmer, and repeat the input.
        throw ToolError(
            "The tool did not run, since it cannot read its input: ${error.reason.substringBefore('\n')}",
            error,
        )
    }
}
