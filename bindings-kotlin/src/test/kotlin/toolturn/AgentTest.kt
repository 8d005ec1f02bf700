package toolturn

import kotlinx.coroutines.Dispatchers
import kotlinx.coroutines.async
import kotlinx.coroutines.awaitAll
import kotlinx.coroutines.awaitCancellation
import kotlinx.coroutines.flow.map
import kotlinx.coroutines.flow.toList
import kotlinx.coroutines.withTimeout
import java.io.IOException
import java.util.Base64
import kotlin.test.Test
import kotlin.test.assertContains
import kotlin.test.assertEquals
import kotlin.test.assertFailsWith
import kotlin.test.assertFalse
import kotlin.test.assertNull
import kotlin.test.assertSame
import kotlin.test.assertTrue

class AgentTest {
    @Test
    fun `runs a tool and goes on with the conversation`() = test {
        val get = tool("get", "Fetch one invoice.") { input: Lookup -> listOf(Lookup("${input.id} $callId $context")) }
        val (agent, model) = scripted("""[${calling("get")}, "You owe 120.", "No."]""", get)
        val first = agent.run("What do I owe?", context = "ada")
        assertEquals("You owe 120.", first.text)
        assertEquals("end_turn", first.stop)
        assertEquals(listOf(1, 2), first.usageDetails.requests.map { it.turn })
        assertEquals(listOf("""[{"id":"inv_0 c0 ada"}]"""), first.conversation.resultTexts)

        assertEquals("No.", agent.run("More?", first.conversation).text)
        assertContains(model.requests[2], "You owe 120.")
    }

    @Test
    fun `a flow gives events in order`() = test {
        val (agent) = scripted("""[${calling("get")}, "Done."]""", lookupTool())
        assertEquals(
            "call_start call_input turn_end call_ready call_running call_result text turn_end done",
            agent.stream("Go").map { it.type }.toList().joinToString(" "),
        )
    }

    @Test
    fun `an unfinished run throws from run and stream`() = test {
        val (agent) = scripted(
            """{"cycle": true, "replies": [${calling("get")}]}""",
            lookupTool(),
            options = Options(maxTurns = 2),
        )
        val result = assertFailsWith<Stopped> { agent.run("Go") }.result
        assertEquals(Stop.MAX_TURNS, result.stop)
        assertEquals(listOf("get"), result.pending.map { it.name })

        var last = ""
        assertFailsWith<Stopped> { agent.stream("Go").collect { last = it.type } }
        assertEquals("done", last)
    }

    @Test
    fun `calls run side by side`() = test {
        var started = 0
        val get = lookupTool {
            started++
            eventually { started == 3 }
            it.id
        }
        val (agent) = scripted("""[${calling("get", "get", "get")}, "Done."]""", get)
        assertEquals(listOf("inv_0", "inv_1", "inv_2"), agent.run("Go").conversation.resultTexts)
    }

    @Test
    fun `a tool's exception reaches the model and the host`() = test {
        val thrown = ToolError("No such invoice.")
        val (agent) = scripted(
            """[${calling("get", "odd", "photo", "late")}, "Sorry."]""",
            lookupTool { throw thrown },
            lookupTool("odd") { Any() },
            lookupTool("photo") { Image("text".toByteArray(), "image/png") },
            lookupTool("late") { withTimeout(1) { awaitCancellation() } },
        )
        val result = agent.run("Go")
        assertEquals(List(4) { true }, result.conversation.resultErrors)
        assertEquals("No such invoice.", result.conversation.resultTexts[0])
        assertContains(result.conversation.resultTexts[1]!!, "@Serializable")
        assertSame(thrown, result.toolErrors["c0"])
        assertEquals("bad_content", (result.toolErrors["c2"] as ToolturnException).code)
        assertContains(result.toolErrors, "c3")
    }

    @Test
    fun `approval survives a snapshot`() = test {
        val paid = mutableListOf<String>()
        val pay = lookupTool("pay") { paid += it.id }
            .approval<Lookup> { if (it.id == "inv_2") error("The policy is offline.") else it.id == "inv_1" }
        val (agent) = scripted("""[${calling("pay", "pay", "pay")}, "Done."]""", pay)
        val held = agent.run("Pay")
        assertEquals(Stop.NEEDS_APPROVAL, held.stop)
        assertNull(held.text)
        assertEquals(listOf(CallState.HELD, CallState.HELD), held.pending.map { it.state })

        val restored = agent.restore(held.conversation.snapshot())
        restored.approve(restored.findCall("c1"))
        restored.deny(restored.findCall("c2"), "Too much.")
        assertEquals("Done.", agent.run(conversation = restored).text)
        assertEquals(listOf("inv_0", "inv_1"), paid)
        assertContains(restored.resultTexts[2]!!, "Too much.")
    }

    @Test
    fun `a deferred call is answered later`() = test {
        val (agent) = scripted("""[${calling("get")}, "Done."]""", lookupTool { Deferred })
        val waiting = agent.run("Go")
        assertEquals(Stop.NEEDS_RESULTS, waiting.stop)
        waiting.conversation.answer(waiting.pending.single(), mapOf("found" to listOf(Lookup("late"), 1, null)))
        assertEquals("Done.", agent.run(conversation = waiting.conversation).text)
        assertEquals(listOf("""{"found":[{"id":"late"},1,null]}"""), waiting.conversation.resultTexts)
    }

    @Test
    fun `no tool starts if the checkpoint fails`() = test {
        var ran = false
        val (agent) = scripted("[${calling("get")}]", lookupTool { ran = true })
        assertFailsWith<IOException> {
            agent.run("Go", checkpoint = { if (it.pending.isNotEmpty()) throw IOException("full") })
        }
        assertFalse(ran)
    }

    @Test
    fun `rewind edits and regenerates`() = test {
        val (agent, model) = scripted("""[${calling("get")}, "First.", "Second."]""", lookupTool())
        val conversation = agent.conversation()
        val mark = conversation.say("Tpyo")
        agent.run(conversation = conversation)
        assertEquals(listOf("get"), conversation.rewind(mark).map { it.name })
        assertEquals("Second.", agent.run("Typo", conversation).text)
        assertFalse("Tpyo" in model.requests[2])
    }

    @Test
    fun `a photo and a reply larger than the native buffer cross whole`() = test {
        val photo = "ffd8ffe0".hexToByteArray() + ByteArray(300_000) { (it % 251).toByte() }
        val answer = "é".repeat(200_000)
        val (agent, model) = scripted("""["$answer"]""", options = Options(stream = false))
        assertEquals(answer, agent.run(listOf(Image(photo, "image/jpeg"), Text("What is this?"))).text)
        assertContains(model.requests[0], Base64.getEncoder().encodeToString(photo))
        assertEquals(
            "bad_content",
            assertFailsWith<ToolturnException> {
                agent.run(listOf(Image(photo, "image/heic")))
            }.code,
        )
    }

    @Test
    fun `a result larger than the native buffer crosses whole`() = test {
        val page = "é".repeat(Scratch.SIZE)
        val (agent) = scripted("""[${calling("get")}, "Done."]""", lookupTool { page }.maxResultBytes(1 shl 20))
        assertEquals(listOf(page), agent.run("Go").conversation.resultTexts)
    }

    @Test
    fun `a lone surrogate becomes the replacement character`() = test {
        val (agent, model) = scripted("""[${calling("get")}, "Done."]""", lookupTool { "b\uDC00" })
        agent.run("👋a\uD83D")
        assertContains(model.requests[1], "👋a\uFFFD")
        assertContains(model.requests[1], "b\uFFFD")
    }

    @Test
    fun `a sub-agent is charged to its parent`() = test {
        val (helper) = scripted("""[{"text": "Found.", "usage": {"output_tokens": 1000}}]""")
        val (agent) = scripted(
            """[${calling("get")}, "Done."]""",
            lookupTool {
                helper.run("Look", parent = this).text
            },
        )
        val result = agent.run("Go")
        assertTrue(result.usage.outputTokens > 1000)
        assertEquals(listOf("Found."), result.conversation.resultTexts)
    }

    @Test
    fun `runs wire definitions and checks the output`() = test {
        val (agent) = scripted(
            """[{"calls": [{"name": "bash", "input": {"command": "ls"}}]}, "{\"id\": \"inv_1\"}"]""",
            Tool.fromDefinition(json("""{"type": "bash_20250124", "name": "bash"}""")) { it.text("command") },
            Tool.server(json("""{"type": "web_search_20250305", "name": "web_search"}""")),
            options = Options(output = schemaOf<Lookup>()),
        )
        val result = agent.run("Go")
        assertEquals("inv_1", result.output?.text("id"))
        assertEquals(listOf("ls"), result.conversation.resultTexts)
    }

    @Test
    fun `speaks Chat Completions`() = test {
        val script = """{"dialect": "openai-chat", "replies": [${calling("get")}, "Done."]}"""
        val (agent, model) = scripted(script, lookupTool(), options = Options(dialect = Dialect.OPENAI_CHAT))
        assertEquals("Done.", agent.run("Go").text)
        assertContains(model.requests[1], "tool_call_id")
    }

    @Test
    fun `the model goes on while a background tool runs`() = test {
        val model = ScriptedModel("""[${calling("get")}, "Started.", "Finished."]""")
        val get = lookupTool {
            eventually { model.requests.size == 2 }
            "late result"
        }
        val agent =
            Agent("m", tools = listOf(get.background()), options = Options(asyncTools = true), transport = model)
        assertEquals("Finished.", agent.run("Go").text)
        assertContains(model.requests[2], "late result")
    }

    @Test
    fun `one agent serves many threads`() = test {
        val (agent) = scripted("""{"stateless": true, "replies": [${calling("get")}, "Done."]}""", lookupTool())
        assertEquals(List(50) { "Done." }, List(50) { async(Dispatchers.IO) { agent.run("Go").text } }.awaitAll())
    }
}
