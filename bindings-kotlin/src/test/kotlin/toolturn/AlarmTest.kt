package toolturn

import kotlinx.coroutines.channels.Channel
import kotlin.test.Test
import kotlin.test.assertEquals

class AlarmTest {
    @Test
    fun `each alarm rings by its latest deadline`() = test {
        val rung = Channel<String>(Channel.UNLIMITED)
        val (distant, later, sooner) = listOf("distant", "later", "sooner").map { name -> Alarm { rung.trySend(name) } }
        distant.set(Long.MAX_VALUE)
        later.set(100)
        sooner.set(60_000)
        sooner.set(0)
        assertEquals(setOf("sooner", "later"), setOf(rung.receive(), rung.receive()))
        distant.set(0)
        assertEquals("distant", rung.receive())
    }
}
