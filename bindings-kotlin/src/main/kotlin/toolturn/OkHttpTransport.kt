package toolturn

import kotlinx.coroutines.CancellationException
import kotlinx.coroutines.Dispatchers
import kotlinx.coroutines.async
import kotlinx.coroutines.coroutineScope
import kotlinx.coroutines.flow.Flow
import kotlinx.coroutines.flow.channelFlow
import okhttp3.Headers.Companion.toHeaders
import okhttp3.MediaType
import okhttp3.OkHttpClient
import okhttp3.RequestBody
import okio.BufferedSink
import okio.BufferedSource
import java.io.IOException
import java.util.concurrent.TimeUnit

/**
 * The default transport. It streams, and follows no redirect.
 *
 * @param client The app's own, whose pool, interceptors and certificate pins are used. Its read and call
 *   timeouts are not, since the core times out a silent response by itself.
 */
class OkHttpTransport(client: OkHttpClient = OkHttpClient()) : Transport {
    private val client =
        client
            .newBuilder()
            .followRedirects(false)
            .readTimeout(0, TimeUnit.SECONDS)
            .callTimeout(0, TimeUnit.SECONDS)
            .build()

    override suspend fun send(request: Request): Response {
        val post = okhttp3.Request.Builder()
            .url(request.url)
            .headers(request.headers.toHeaders())
            .post(OneShot(request.body))
        val call = client.newCall(post.build())
        var opened: okhttp3.Response? = null
        val response =
            try {
                call.blocking { call.execute().also { opened = it } }
            } catch (error: CancellationException) {
                opened?.close()
                throw error
            }
        val source = checkNotNull(response.body).source()
        return Response(response.code, response.headers.toMap(), call.chunksOf(source)) {
            // Without the cancel, closing an unread body would wait for the rest of it.
            if (source.isOpen) call.cancel()
            response.close()
        }
    }

    /** Keeps OkHttp from sending a request again by itself. */
    private class OneShot(private val bytes: ByteArray) : RequestBody() {
        override fun contentType(): MediaType? = null

        override fun contentLength(): Long = bytes.size.toLong()

        override fun isOneShot(): Boolean = true

        override fun writeTo(sink: BufferedSink) {
            sink.write(bytes)
        }
    }

    internal companion object {
        val shared: OkHttpTransport by lazy { OkHttpTransport() }
    }
}

/** A response can block a thread for minutes, so these are outside the limit of `Dispatchers.IO`. */
private val readers = Dispatchers.IO.limitedParallelism(Int.MAX_VALUE)

/** Runs blocking I/O, which a cancelled coroutine ends by cancelling the call. */
private suspend fun <T> okhttp3.Call.blocking(io: suspend () -> T): T = coroutineScope {
    try {
        async(readers) { runCatching { io() } }.await()
    } catch (error: CancellationException) {
        this@blocking.cancel()
        throw error
    }
}.getOrThrow()

/** One thread reads the whole body, so a chunk wakes only the collector. */
private fun okhttp3.Call.chunksOf(source: BufferedSource): Flow<ByteArray> = channelFlow {
    try {
        blocking { while (true) send(source.nextChunk() ?: break) }
    } catch (error: IOException) {
        // Unlike a throw, this comes after the chunks that are still in the channel.
        close(error)
    }
}

/** Whatever has arrived. At the end, closes the source, which hands its connection back to the pool. */
private fun BufferedSource.nextChunk(): ByteArray? = if (exhausted()) null.also { close() } else buffer.readByteArray()
