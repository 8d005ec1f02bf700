package toolturn

import kotlinx.coroutines.awaitCancellation
import kotlinx.coroutines.flow.flow
import toolturn.ffi.FfiEnding
import toolturn.ffi.Script
import java.io.IOException

/**
 * A transport that plays a script in place of the API, so that an app's tests need no network and no key.
 *
 * @param script JSON text, as `docs/testing.md` describes.
 */
class ScriptedModel(script: String) :
    Transport,
    AutoCloseable {
    private val script = core { Script(script) }

    /** The body of every request so far. */
    val requests: List<String> get() = script.requests()

    override suspend fun send(request: Request): Response {
        val response = script.respond(request.body)
        val body =
            flow {
                response.chunks.forEach { emit(it) }
                when (response.ending) {
                    FfiEnding.COMPLETE -> Unit
                    FfiEnding.DROP -> throw IOException("the connection was dropped")
                    FfiEnding.STALL -> awaitCancellation()
                }
            }
        return Response(response.status.toInt(), response.headers.lift(), body)
    }

    override fun close(): Unit = script.close()
}
