package toolturn

import kotlinx.serialization.json.JsonArray
import kotlinx.serialization.json.JsonElement
import kotlinx.serialization.json.JsonNull
import kotlinx.serialization.json.JsonObject
import kotlinx.serialization.json.buildJsonObject
import kotlinx.serialization.json.put
import toolturn.ffi.FfiResult

/**
 * How a run ended. `toString` says why, and what to do.
 *
 * @property toolErrors What tools and approval functions threw, by call id.
 */
class RunResult internal constructor(
    private val raw: FfiResult,
    val conversation: Conversation,
    val toolErrors: Map<String, Throwable> = emptyMap(),
) {
    /** One of [Stop]. */
    val stop: String = raw.stop

    /**
     * The answer; after another stop, whatever text the last reply had. There is none while the run
     * waits for approval or results.
     */
    val text: String? = raw.text

    /** The answer as JSON, if there is an `output` schema. */
    val output: JsonElement? get() = raw.output?.let(::parse)

    /** What the run used, failed attempts and sub-agents included. */
    val usage: Usage = Usage(raw.usage)

    /** Where the tokens went. */
    val usageDetails: UsageDetails get() = coreJson.decodeFromString(raw.usageDetailsJson)

    /** The calls that have no result. */
    val pending: List<Call> = raw.pending.map(::Call)

    val error: Failure? = raw.errorJson?.let(coreJson::decodeFromString)

    /** The provider's own word for why its last reply ended. */
    val stopReason: String? = raw.stopReason

    /** What else it said about that. */
    val stopDetails: JsonElement? get() = raw.stopDetails?.let(::parse)

    internal val isReturned: Boolean get() = raw.isReturned

    /** The plain data, as the same JSON as in every other language. */
    fun toJson(): JsonObject = buildJsonObject {
        put("stop", stop)
        put("text", text)
        put("output", output ?: JsonNull)
        put("usage", parse(raw.usageDetailsJson))
        put("pending", JsonArray(pending.map(Call::toJson)))
        put("error", raw.errorJson?.let(::parse) ?: JsonNull)
        put("stop_reason", stopReason)
        put("stop_details", stopDetails ?: JsonNull)
    }

    override fun toString(): String = raw.summary
}
