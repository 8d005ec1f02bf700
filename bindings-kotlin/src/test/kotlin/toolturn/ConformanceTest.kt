package toolturn

import kotlinx.serialization.json.JsonArray
import kotlinx.serialization.json.JsonElement
import kotlinx.serialization.json.JsonNull
import kotlinx.serialization.json.JsonObject
import kotlinx.serialization.json.JsonPrimitive
import kotlinx.serialization.json.contentOrNull
import kotlinx.serialization.json.encodeToJsonElement
import kotlinx.serialization.json.jsonArray
import kotlinx.serialization.json.jsonObject
import kotlinx.serialization.json.jsonPrimitive
import org.junit.jupiter.api.DynamicTest
import org.junit.jupiter.api.TestFactory
import java.io.File
import kotlin.test.assertEquals
import kotlin.test.assertTrue

class ConformanceTest {
    @TestFactory
    fun scenarios(): List<DynamicTest> {
        val files = File("../tests/conformance").listFiles().orEmpty().filter { it.extension == "json" }
        assertTrue(files.isNotEmpty())
        return files.map { DynamicTest.dynamicTest(it.name) { replay(it) } }
    }

    private fun replay(file: File) {
        val replay = Replay()
        for ((number, step) in json(file.readText()).getValue("steps").jsonArray.withIndex()) {
            val outcome = runCatching { replay.perform(step.jsonObject) }
            val place = "${file.name}, step $number"
            assertEquals(
                step.text("error"),
                outcome.exceptionOrNull()?.let {
                    (it as? ToolturnException ?: throw it).code
                },
                place,
            )
            assertEquals(plain(step.jsonObject["gives"]), plain(outcome.getOrNull()), place)
            val events = replay.conversation?.takeEvents().orEmpty().map(Event::toJson)
            assertEquals(plain(step.jsonObject["events"] ?: emptyList<Any>()), plain(events), place)
        }
    }
}

/** Maps, lists, strings and numbers, in one spelling. */
private fun plain(value: Any?): Any? = when (value) {
    null, Unit, JsonNull -> null
    is Map<*, *> -> value.mapValues { plain(it.value) }
    is List<*> -> value.map(::plain)
    is JsonPrimitive -> if (value.isString) {
        value.content
    } else {
        value.content.toBooleanStrictOrNull()
            ?: value.content.toBigDecimal().stripTrailingZeros()
    }
    is Number -> plain(JsonPrimitive(value))
    else -> value
}

private class Replay {
    var conversation: Conversation? = null

    fun perform(step: JsonObject): Any? {
        val options = Options(extra = step["options"]?.jsonObject)
        conversation =
            when (step.text("do")) {
                "new" -> Conversation(options, step["messages"]?.toString())
                "restore" -> Conversation.restore(step.string("snapshot").hexToByteArray(), options)
                else -> return conversation!!.input(step)
            }
        return null
    }

    private fun Conversation.input(step: JsonObject): Any? {
        val attempt by lazy { step.int("attempt") }
        val call by lazy { findCall(step.string("call")) }
        val content by lazy {
            (step["content"] as? JsonArray)?.map { Block(it.jsonObject) }
                ?: listOf(Text(step.string("content")))
        }
        val output by lazy { ToolResult(content, step.text("status") == "error", step.text("status") == "running") }
        return when (step.text("do")) {
            "say" -> say(content, step.text("interrupt") == "true")
            "poll" -> describe(poll(step.string("now").toLong()))
            "begin" -> begin(
                attempt,
                step.int("status"),
                step.getValue("headers").jsonObject.mapValues {
                    it.value.jsonPrimitive.content
                },
            )
            "feed" -> Unit.also { feed(attempt, step.string("data").toByteArray()) }
            "feed_event" -> feedEvent(attempt, step.string("data"))
            "end" -> end(attempt)
            "fail" -> fail(attempt, step.string("reason"))
            "answer" -> answer(call, output)
            "replace_result" -> replaceResult(step.string("call"), output)
            "approve" -> approve(call)
            "hold" -> hold(call)
            "defer" -> defer(call)
            "aborted" -> aborted(call)
            "deny" -> deny(call, step.text("reason").orEmpty())
            "cancel" -> cancel()
            "resume" -> resume()
            "recover" -> recover()
            "saved" -> saved()
            "checkpoints" -> setCheckpoints(step.text("on") == "true")
            "configure" -> configure(Options(extra = step["changes"]?.jsonObject))
            "charge" -> charge(Usage(step.string("input_tokens").toLong(), step.string("output_tokens").toLong()))
            "trim" -> trim(step.int("keep"), step["summary"]?.jsonPrimitive?.contentOrNull)
            "compact" -> compact(step.text("instructions").orEmpty())
            "rewind" -> rewind(step.int("mark")).map {
                mapOf(
                    "id" to it.id,
                    "name" to it.name,
                    "input" to parse(it.rawInput),
                )
            }
            "messages" -> messages()
            "state" -> mapOf(
                "usage" to coreJson.encodeToJsonElement(usage),
                "context_tokens" to contextTokens,
                "revision" to revision,
            )
            "snapshot" -> snapshot().toHexString()
            else -> error("unknown step $step")
        }
    }

    private fun describe(step: Step): Map<String, Any?> = when (step) {
        is Step.Send -> mapOf(
            "type" to "send",
            "attempt" to step.attempt,
            "path" to step.path,
            "headers" to step.headers,
            "body" to String(step.body),
        )
        is Step.Call -> describe("call", step.call)
        is Step.Review -> describe("review", step.call)
        Step.Checkpoint -> mapOf("type" to "checkpoint")
        is Step.AbortAttempt -> mapOf("type" to "abort", "attempt" to step.attempt)
        is Step.AbortCall -> mapOf("type" to "abort", "call" to step.handle)
        is Step.Wait -> mapOf("type" to "wait", "deadline" to step.untilMs)
        is Step.Done -> mapOf("type" to "done", "result" to step.result.toJson())
    }

    private fun describe(type: String, call: Call) =
        mapOf("type" to type, "id" to call.id, "name" to call.name, "toolset" to call.toolset, "input" to call.rawInput)

    private fun JsonElement.string(key: String) = text(key)!!

    private fun JsonElement.int(key: String) = string(key).toInt()
}
