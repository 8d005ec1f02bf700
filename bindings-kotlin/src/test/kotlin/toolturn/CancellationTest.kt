package toolturn

import kotlinx.coroutines.CompletableDeferred
import kotlinx.coroutines.NonCancellable
import kotlinx.coroutines.async
import kotlinx.coroutines.awaitCancellation
import kotlinx.coroutines.cancelAndJoin
import kotlinx.coroutines.flow.filterIsInstance
import kotlinx.coroutines.flow.first
import kotlinx.coroutines.flow.toList
import kotlinx.coroutines.launch
import kotlinx.coroutines.withContext
import toolturn.ffi.liveMachines
import java.io.IOException
import kotlin.test.Test
import kotlin.test.assertContains
import kotlin.test.assertEquals
import kotlin.test.assertFailsWith
import kotlin.test.assertFalse
import kotlin.test.assertTrue

class CancellationTest {
    private val started = CompletableDeferred<ToolContext>()
    private val slow = lookupTool("slow") {
        check(started.complete(this)) { "ran twice" }
        awaitCancellation()
    }

    @Test
    fun `cancelling the coroutine keeps finished results and saves`() = test {
        val (agent) = scripted("""[${calling("get", "slow")}, "Done."]""", lookupTool(), slow)
        var saved = ByteArray(0)
        val job = launch { agent.run("Go", checkpoint = { saved = it.snapshot() }) }
        started.await()
        job.cancelAndJoin()
        assertTrue(started.await().isCancelled)

        val restored = agent.restore(saved)
        assertEquals(Stop.CANCELLED, restored.result?.stop)
        val result = agent.run(conversation = restored)
        assertEquals("Done.", result.text)
        assertEquals(emptyMap(), result.toolErrors)
        assertEquals(listOf(false, true), restored.resultErrors)
    }

    @Test
    fun `leaving a flow frees the conversation for the next run`() = test {
        val (agent) = scripted("""[${calling("slow")}, "Done."]""", slow)
        val conversation = agent.conversation()
        agent.stream("Go", conversation).first { it is Event.CallRunning }
        assertEquals("Done.", agent.run("Never mind", conversation).text)
        assertFalse(started.isCompleted)
    }

    @Test
    fun `a listener's exception ends the run`() = test {
        val (agent) = scripted("[${calling("get", "slow")}]", lookupTool(), slow)
        val conversation = agent.conversation()
        assertFailsWith<IOException> {
            agent.run("Go", conversation) { if (it is Event.CallResult) throw IOException() }
        }
        assertEquals(Stop.CANCELLED, conversation.result?.stop)
        assertEquals(listOf(false, true), conversation.resultErrors)
    }

    @Test
    fun `another coroutine can cancel but not run`() = test {
        val (agent) = scripted("[${calling("slow")}]", slow)
        val conversation = agent.conversation()
        val stopped = async { assertFailsWith<Stopped> { agent.run("Go", conversation) } }
        started.await()
        assertEquals("busy", assertFailsWith<ToolturnException> { agent.run("Me", conversation) }.code)
        conversation.cancel()
        assertEquals(Stop.CANCELLED, stopped.await().result.stop)
    }

    @Test
    fun `a message interrupts a cancellable tool`() = test {
        val (agent, model) = scripted("""[${calling("slow")}, "Stopped."]""", slow.cancellable())
        val conversation = agent.conversation()
        val result = async { agent.run("Go", conversation) }
        started.await()
        conversation.say("Wait!", interrupt = true)
        assertEquals("Stopped.", result.await().text)
        assertContains(model.requests[1], "Wait!")
    }

    @Test
    fun `a timeout aborts the tool and its sub-agent`() = test {
        val (helper) = scripted("""[{"text": "Thinking it over", "fault": "stall"}]""")
        val stop = CompletableDeferred<String>()
        val ask = lookupTool {
            val parent = this
            this@test.launch {
                stop.complete(assertFailsWith<Stopped> { helper.run("Look", parent = parent) }.result.stop)
            }
            awaitCancellation()
        }
        val (agent) = scripted("""[${calling("get")}, "Done."]""", ask.timeoutMs(200))
        assertEquals(
            listOf(Outcome.TIMED_OUT),
            agent.stream("Go").filterIsInstance<Event.CallResult>().toList().map {
                it.status
            },
        )
        assertEquals(Stop.CANCELLED, stop.await())
    }

    @Test
    fun `a tool that ignores its abort does not hang the run`() = test {
        val release = CompletableDeferred<Unit>()
        val deaf = lookupTool { withContext(NonCancellable) { release.await() } }.timeoutMs(200)
        val (agent) = scripted("[${calling("get")}]", deaf, options = Options(abortGraceMs = 10))
        assertEquals("tool_unresponsive", assertFailsWith<Stopped> { agent.run("Go") }.result.error?.kind)
        release.complete(Unit)
    }

    @Test
    fun `a save that hangs does not hang a cancelled run`() = test {
        val (agent) = scripted("[${calling("get")}]", lookupTool(), options = Options(abortGraceMs = 10))
        val hang: suspend (Conversation) -> Unit = {
            it.cancel()
            awaitCancellation()
        }
        assertEquals(Stop.CANCELLED, assertFailsWith<Stopped> { agent.run("Go", checkpoint = hang) }.result.stop)
    }

    @Test
    fun `closing a conversation cancels its run`() = test {
        val closer = lookupTool {
            conversation.close()
            awaitCancellation()
        }
        val (agent) = scripted("[${calling("get")}]", closer)
        assertEquals(Stop.CANCELLED, assertFailsWith<Stopped> { agent.run("Go") }.result.stop)
    }

    @Test
    fun `close or garbage collection frees every native conversation`() = test {
        val (agent) = scripted("""{"stateless": true, "replies": [${calling("get")}, "Done."]}""", lookupTool())
        suspend fun collectAll() = eventually {
            System.gc()
            liveMachines() == 0UL
        }
        collectAll()
        val conversation = agent.conversation()
        agent.run("Go", conversation)
        assertEquals(1UL, liveMachines())
        conversation.close()
        assertEquals(0UL, liveMachines())
        assertFailsWith<IllegalStateException> { conversation.snapshot() }

        launch {
            repeat(10) {
                agent.run("Go")
                agent.stream("Go").first()
            }
        }.join()
        collectAll()
    }
}
