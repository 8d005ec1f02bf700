package toolturn

import kotlinx.coroutines.channels.Channel
import kotlinx.coroutines.sync.Semaphore
import toolturn.ffi.FfiInput
import java.nio.ByteBuffer
import java.util.concurrent.ConcurrentLinkedQueue

/** Gathers what happens while the runner is busy, so that it all reaches the core in one call. */
internal class Mailbox {
    private class Chunk(val attempt: UInt, val bytes: ByteArray, val offset: Int, val length: Int)

    /** Each is a [Chunk] or an [FfiInput]. */
    private val queue = ConcurrentLinkedQueue<Any>()
    private val news = Channel<Unit>(Channel.CONFLATED)

    /** Holds back a transport that is faster than the listener. */
    private val room = Semaphore(MAX_CHUNKS)

    fun wake() {
        news.trySend(Unit)
    }

    fun post(input: FfiInput) {
        queue += input
        wake()
    }

    suspend fun post(attempt: UInt, bytes: ByteArray) {
        for (offset in bytes.indices step Scratch.SIZE) {
            room.acquire()
            queue += Chunk(attempt, bytes, offset, minOf(bytes.size - offset, Scratch.SIZE))
            wake()
        }
    }

    /** Takes inputs for as long as their chunks fit into [bytes]. */
    fun take(bytes: ByteBuffer): List<FfiInput> {
        val inputs = ArrayList<FfiInput>()
        news.tryReceive()
        while (true) {
            when (val next = queue.peek() ?: break) {
                is FfiInput -> inputs += next
                is Chunk -> if (next.length <= bytes.remaining()) next.addTo(inputs, bytes) else break
            }
            queue.remove()
        }
        if (queue.isNotEmpty()) wake()
        return inputs
    }

    private fun Chunk.addTo(inputs: MutableList<FfiInput>, batch: ByteBuffer) {
        val earlier = (inputs.lastOrNull() as? FfiInput.Feed)?.takeIf { it.attempt == attempt }
        if (earlier != null) inputs.removeAt(inputs.lastIndex)
        inputs += FfiInput.Feed(attempt, (earlier?.length ?: 0u) + length.toUInt())
        batch.put(bytes, offset, length)
        room.release()
    }

    suspend fun awaitNews(): Unit = news.receive()

    private companion object {
        const val MAX_CHUNKS = 64
    }
}
