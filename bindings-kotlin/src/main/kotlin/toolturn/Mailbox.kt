package toolturn

import kotlinx.coroutines.CoroutineScope
import kotlinx.coroutines.Dispatchers
import kotlinx.coroutines.Job
import kotlinx.coroutines.channels.Channel
import kotlinx.coroutines.delay
import kotlinx.coroutines.launch
import kotlinx.coroutines.sync.Semaphore
import toolturn.ffi.FfiInput
import java.nio.ByteBuffer
import java.util.concurrent.ConcurrentLinkedQueue

/** Gathers what happens while the runner is busy, so that it all reaches the core in one call. */
internal class Mailbox(private val scope: CoroutineScope) {
    private class Chunk(val attempt: UInt, val bytes: ByteArray, val offset: Int, val length: Int)

    /** Each is a [Chunk] or an [FfiInput]. */
    private val queue = ConcurrentLinkedQueue<Any>()
    private val news = Channel<Unit>(Channel.CONFLATED)

    /** Holds back a transport that is faster than the listener. */
    private val room = Semaphore(MAX_CHUNKS)
    private var alarm: Job? = null
    private var alarmDueMs = 0L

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
    fun take(inputs: MutableList<FfiInput>, bytes: ByteBuffer) {
        news.tryReceive()
        while (true) {
            when (val next = queue.peek() ?: return) {
                is FfiInput -> inputs += next
                is Chunk -> if (next.length <= bytes.remaining()) next.addTo(inputs, bytes) else return wake()
            }
            queue.remove()
        }
    }

    private fun Chunk.addTo(inputs: MutableList<FfiInput>, batch: ByteBuffer) {
        val earlier = (inputs.lastOrNull() as? FfiInput.Feed)?.takeIf { it.attempt == attempt }
        if (earlier != null) inputs.removeAt(inputs.lastIndex)
        inputs += FfiInput.Feed(attempt, (earlier?.length ?: 0u) + length.toUInt())
        batch.put(bytes, offset, length)
        room.release()
    }

    suspend fun awaitNews(): Unit = news.receive()

    /**
     * An early wake is harmless, so a deadline that only moves later, as the idle timeout does with each
     * chunk, costs no new timer. The timer is unconfined, since the core's clock is real under a test
     * dispatcher too.
     */
    fun wakeWithin(delayMs: Long) {
        val nowMs = System.nanoTime() / 1_000_000
        if (alarm != null && alarmDueMs - nowMs in 1..delayMs) return
        alarm?.cancel()
        alarmDueMs = nowMs + delayMs
        alarm =
            scope.launch(Dispatchers.Unconfined) {
                delay(delayMs)
                wake()
            }
    }

    private companion object {
        const val MAX_CHUNKS = 64
    }
}
