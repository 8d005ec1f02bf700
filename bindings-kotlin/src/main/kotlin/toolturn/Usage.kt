package toolturn

import kotlinx.serialization.Serializable
import toolturn.ffi.FfiUsage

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
