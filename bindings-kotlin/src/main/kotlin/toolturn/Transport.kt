package toolturn

import kotlinx.coroutines.flow.Flow
import kotlinx.coroutines.flow.flowOf

/** Sends a request. It must follow no redirect, make no retry, and stop when its coroutine is cancelled. */
fun interface Transport {
    suspend fun send(request: Request): Response
}

/** An HTTP POST. Printing it shows no header, since one may be a key. */
class Request(val url: String, val headers: Map<String, String>, val body: ByteArray) {
    /** This request with one more header, such as a fresh token. */
    fun withHeader(name: String, value: String): Request = Request(url, headers + (name to value), body)

    override fun toString(): String = "POST (${body.size} bytes)"
}

/**
 * An HTTP response, of any status.
 *
 * @property body Chunks of any size, as they arrive. An array that was emitted must not be reused.
 * @param onClose Called once the runner is done with the response, whether it has read the body or not.
 */
class Response(
    val status: Int,
    val headers: Map<String, String>,
    val body: Flow<ByteArray>,
    private val onClose: () -> Unit = {},
) : AutoCloseable {
    /** A response whose whole body is at hand. */
    constructor(status: Int, headers: Map<String, String>, body: ByteArray) : this(status, headers, flowOf(body))

    override fun close(): Unit = onClose()
}
