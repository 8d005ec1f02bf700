package toolturn

import kotlinx.serialization.Serializable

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
