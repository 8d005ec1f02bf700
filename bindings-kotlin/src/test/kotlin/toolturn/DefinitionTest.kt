package toolturn

import kotlinx.serialization.Contextual
import kotlinx.serialization.SerialName
import kotlinx.serialization.Serializable
import kotlinx.serialization.json.JsonElement
import java.io.File
import kotlin.test.Test
import kotlin.test.assertContains
import kotlin.test.assertEquals
import kotlin.test.assertFailsWith

class DefinitionTest {
    enum class Measure { KG, LB }

    @Serializable
    @JvmInline
    value class Sku(val code: String)

    @Serializable
    data class Order(
        @Description("A \"quoted\" word") val zeta: Sku,
        @SerialName("unit") val measure: Measure = Measure.KG,
        @Range(min = 1) val count: Int,
        val notes: Map<String, List<JsonElement>>? = null,
    )

    @Serializable
    sealed interface Shape {
        @Serializable
        @SerialName("dot")
        data object Dot : Shape

        @Serializable
        @SerialName("group")
        data class Group(val members: List<Shape>) : Shape
    }

    @Serializable
    data class Drawing(val shape: Shape)

    @Serializable
    data class Shapeless(@Contextual val file: File)

    @Test
    fun `a schema reaches the wire in the order declared`() = test {
        val (agent, model) = scripted("""["Hi."]""", tool("order", "Order.") { order: Order -> order })
        agent.run("Hi")
        val expected = """
            {"type":"object","properties":{"zeta":{"type":"string","description":"A \"quoted\" word"},
            "unit":{"type":"string","enum":["KG","LB"]},"count":{"type":"integer","minimum":1},
            "notes":{"anyOf":[{"type":"object","additionalProperties":{"type":"array","items":{}}},{"type":"null"}]}},
            "required":["zeta","count"],"additionalProperties":false}
        """
        assertContains(model.requests[0], expected.trimIndent().replace("\n", ""))
    }

    @Test
    fun `a sealed, recursive schema takes what decodes and refuses the rest`() = test {
        fun draw(inner: String) =
            """{"name": "draw", "input": {"shape": {"type": "group", "members": [{"type": "group", "members": [$inner]}]}}}"""
        val drawn = mutableListOf<Shape>()
        val (agent) = scripted(
            """[{"calls": [${draw("""{"type": "dot"}""")}, ${draw("""{"type": "line"}""")}]}, "Done."]""",
            tool("draw", "Draw.") { drawing: Drawing -> drawn += drawing.shape },
        )
        val result = agent.run("Go")
        assertEquals(listOf<Shape>(Shape.Group(listOf(Shape.Group(listOf(Shape.Dot))))), drawn)
        assertEquals(listOf(false, true), result.conversation.resultErrors)
        assertEquals(emptyMap(), result.toolErrors)
    }

    @Test
    fun `input that fits the schema but not the type runs nothing`() = test {
        val (agent) = scripted(
            """[{"calls": [{"name": "order", "input": {"zeta": "a", "count": 99999999999}}, {"name": "time"}]}, "Done."]""",
            tool("order", "Order.") { _: Order -> "ran" },
            tool("time", "Read the clock.") { _: Unit -> "noon" },
        )
        val results = agent.run("Go").conversation.resultTexts
        assertContains(results[0]!!, "cannot read its input")
        assertEquals("noon", results[1])
    }

    @Test
    fun `the core knows every option and flag`() {
        val tool = lookupTool().approval().exclusive().idempotent().polls().cancellable().eager().strict().timeoutMs(
            1,
        ).maxResultBytes(1000)
        val options = Options(
            model = "m", dialect = Dialect.ANTHROPIC, systemBlocks = listOf(json("""{"type": "text", "text": "Hi"}""")),
            tools = listOf(tool), withdrawn = listOf("other"), toolChoice = ToolChoice.tool("get"),
            disableParallelToolUse = true, maxTokens = 9, stream = false, cache = false,
            params = json("""{"temperature": 0.50}"""), betas = listOf("a", "b"), apiVersion = "2026-10-21",
            maxTurns = 2, onLimit = OnLimit.ANSWER, maxRepeats = 2, tokenBudget = 9, costBudget = 1.5,
            prices = Prices(3.0, 15.0, cacheWrite1h = 6.0), deadlineMs = 9, maxRetries = 1, idleTimeoutMs = 9,
            abortGraceMs = 9, maxResultBytes = 1000, maxConcurrency = 2, output = schemaOf<Lookup>(),
            maxOutputRetries = 1, onFull = OnFull.TRIM, maxHistoryBytes = 99999, maxDepth = 99,
            platform = Platform.DIRECT, asyncTools = true, toolChanges = true, compaction = false, resumption = true,
            threads = false,
        )
        Conversation(options).use {
            it.say("Hi")
            assertContains(String((it.poll(0) as Step.Send).body), "0.50")
        }
    }

    @Test
    fun `bad input is refused by name`() {
        fun refuses(mention: String, body: () -> Any) =
            assertContains(assertFailsWith<ToolturnException> { body() }.reason, mention)
        refuses("max_turns") { Agent("m", options = Options(maxTurns = -1), apiKey = "") }
        refuses("api_key") { Agent("m") }
        refuses("X-User") { Agent("m", apiKey = "", headers = mapOf("X-User" to "a\r\nb: c")) }
        refuses("keep") { Conversation(Options("m")).trim(-1) }
        refuses("txet") { ScriptedModel("""[{"txet": "Hi"}]""") }
        refuses("snapshot") { Conversation.restore("junk".toByteArray(), Options("m")) }
        refuses("no fixed shape") { schemaOf<Shapeless>() }
    }

    @Test
    fun `checks, repairs and lints`() {
        val broken = """[{"role": "user", "content": "Hi"},
            {"role": "assistant", "content": [{"type": "tool_use", "id": "a", "name": "t", "input": {}}]},
            {"role": "user", "content": "Well?"}]"""
        assertEquals(listOf("missing_result"), check(broken).map { it.rule })
        assertEquals(listOf("missing_result"), repair(broken).changes.map { it.rule })
        assertEquals(emptyList(), check(repair(broken).messages))
        assertEquals(listOf("no_description"), lint(listOf(tool("t", "") { _: Unit -> "ok" })).map { it.code })
    }
}
