package toolturn

import kotlinx.coroutines.CoroutineScope
import kotlinx.coroutines.Dispatchers
import kotlinx.coroutines.Job
import kotlinx.coroutines.delay
import kotlinx.coroutines.launch

/**
 * Calls [ring] by a deadline. Starting a timer wakes a thread, which costs more than a turn, and most
 * deadlines are withdrawn or moved later. So all alarms share one timer, which is only ever moved earlier.
 */
internal class Alarm(private val ring: () -> Unit) {
    private var dueMs = NEVER

    fun set(delayMs: Long): Unit = synchronized(armed) {
        dueMs = nowMs() + minOf(delayMs, LONGEST_DELAY_MS)
        armed += this
        tickBy(dueMs)
    }

    fun cancel(): Unit = synchronized(armed) { armed -= this }

    private companion object {
        const val NEVER = Long.MAX_VALUE
        const val LONGEST_DELAY_MS = Int.MAX_VALUE.toLong()

        /** Not the caller's dispatcher, since the core's clock is real under a test dispatcher too. */
        val scope = CoroutineScope(Dispatchers.Unconfined)
        val armed = HashSet<Alarm>()
        var timer: Job? = null
        var tickMs = NEVER

        fun nowMs(): Long = System.nanoTime() / 1_000_000

        fun tickBy(dueMs: Long) {
            if (dueMs >= tickMs) return
            tickMs = dueMs
            timer?.cancel()
            timer =
                scope.launch {
                    // A delay of zero would tick at once, inside the lock.
                    delay(maxOf(dueMs - nowMs(), 1))
                    tick().forEach { it.ring() }
                }
        }

        /** Takes the alarms that are due, and sets the timer for the rest. */
        fun tick(): List<Alarm> = synchronized(armed) {
            val nowMs = nowMs()
            val due = armed.filter { it.dueMs <= nowMs }
            armed -= due.toSet()
            tickMs = NEVER
            armed.minOfOrNull { it.dueMs }?.let(::tickBy)
            due
        }
    }
}
