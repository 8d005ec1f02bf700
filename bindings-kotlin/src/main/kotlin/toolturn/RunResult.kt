package toolturn

import kotlinx.serialization.Serializable
import kotlinx.serialization.json.JsonArray
import kotlinx.serialization.json.JsonElement
import kotlinx.serialization.json.JsonNull
import kotlinx.serialization.json.JsonObject
import kotlinx.serialization.json.buildJsonObject
import kotlinx.serialization.json.jsonObject
import kotlinx.serialization.json.put
import toolturn.ffi.FfiCall
import toolturn.ffi.FfiResult
import toolturn.ffi.FfiUsage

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

/**
 * A call of a tool.
 *
 * @property handle Tells calls apart within a conversation.
 * @property id Its id on the wire, unique in the history.
 * @property name The tool's name, or the member's within its toolset.
 * @property rawInput Exactly what the model wrote.
 * @property state One of [CallState].
 */
@ConsistentCopyVisibility
data class Call internal constructor(
    val handle: Int,
    val id: String,
    val name: String,
    val toolset: String?,
    val rawInput: String,
    val state: String,
) {
    internal constructor(call: FfiCall) :
        this(call.handle.toInt(), call.id, call.name, call.toolset, call.input, call.state)

    val input: JsonObject by lazy { parse(rawInput).jsonObject }

    internal fun toJson(): JsonObject = buildJsonObject {
        put("handle", handle)
        putNames(id, name, toolset)
        put("input", input)
        put("state", state)
    }
}

/** A call that ran, or may have, in the part of a conversation that [Conversation.rewind] removed. */
data class Forgotten(val id: String, val name: String, val rawInput: String)

/**
 * Tokens spent. No token is counted in two fields.
 *
 * @property cost In dollars, if `prices` were given.
 */
@Serializable
data class Usage(
    val inputTokens: Long = 0,
    val outputTokens: Long = 0,
    val cacheReadTokens: Long = 0,
    val cacheWriteTokens: Long = 0,
    val cost: Double? = null,
) {
    internal constructor(usage: FfiUsage) : this(
        usage.inputTokens.saturated(),
        usage.outputTokens.saturated(),
        usage.cacheReadTokens.saturated(),
        usage.cacheWriteTokens.saturated(),
        usage.cost,
    )

    internal fun lower(): FfiUsage = FfiUsage(
        inputTokens.clamped(),
        outputTokens.clamped(),
        cacheReadTokens.clamped(),
        cacheWriteTokens.clamped(),
        cost,
    )
}

internal fun ULong.saturated(): Long = coerceAtMost(Long.MAX_VALUE.toULong()).toLong()

internal fun Long.clamped(): ULong = coerceAtLeast(0).toULong()

/** A run's usage by request, and by the tool whose results it paid for. */
@Serializable
data class UsageDetails(val requests: List<RequestUsage>, val tools: Map<String, ToolUsage>)

/** What one request used. [turn] counts from 1, and a retried turn has several requests. */
@Serializable
data class RequestUsage(
    val turn: Int,
    val inputTokens: Long,
    val outputTokens: Long,
    val cacheReadTokens: Long,
    val cacheWriteTokens: Long,
    val cost: Double?,
)

/** What one tool's results have added to a run. Tokens and cost are estimates. */
@Serializable
data class ToolUsage(val calls: Int, val errors: Int, val resultBytes: Long, val resultTokens: Long, val cost: Double?)

/**
 * What went wrong with the provider or the network.
 *
 * @property kind Such as `rate_limit` or `transport`; see `docs/reference.md`.
 * @property needed For `out_of_space`, the bytes that are needed at least.
 * @property description All of this in a sentence, with whose fault it is and what to do.
 */
@Serializable
data class Failure(
    val kind: String,
    val status: Int?,
    val errorType: String?,
    val message: String,
    val requestId: String?,
    val retryAfterMs: Long?,
    val needed: Long?,
    val location: Location?,
    val description: String,
) {
    /** The content that the provider's message points at. */
    @Serializable
    data class Location(val message: Long, val block: Long?, val callId: String?, val mark: Int?)
}
