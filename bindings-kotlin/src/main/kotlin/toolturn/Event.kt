package toolturn

import kotlinx.serialization.json.JsonArray
import kotlinx.serialization.json.JsonObject
import kotlinx.serialization.json.JsonObjectBuilder
import kotlinx.serialization.json.JsonPrimitive
import kotlinx.serialization.json.buildJsonObject
import kotlinx.serialization.json.encodeToJsonElement
import kotlinx.serialization.json.put
import toolturn.ffi.FfiEvent
import toolturn.ffi.FfiPathStep

/**
 * Something to show.
 *
 * @property type Its name, such as `call_result`.
 */
sealed class Event(val type: String) {
    data class Text(val text: String) : Event("text")

    data class Thinking(val text: String) : Event("thinking")

    data class CallStart(val id: String, val name: String, val toolset: String?) : Event("call_start")

    /** Text was added to a call's input. Each step of [path] is a key or an index. */
    data class CallInput(val id: String, val path: List<JsonPrimitive>, val text: String) : Event("call_input")

    data class CallReady(val id: String, val name: String, val toolset: String?, val rawInput: String) :
        Event("call_ready")

    data class CallRunning(val id: String, val name: String, val toolset: String?) : Event("call_running")

    /** [status] is one of [Outcome]. [cut] says whether the result lost its middle to `maxResultBytes`. */
    data class CallResult(
        val id: String,
        val name: String,
        val toolset: String?,
        val status: String,
        val bytes: Int,
        val durationMs: Long,
        val cut: Boolean,
    ) : Event("call_result")

    /** Any other block of a reply, as JSON text. */
    data class Block(val json: String) : Event("block")

    /** What this attempt has shown is void: take it off the screen. */
    data object Discard : Event("discard")

    data class Retry(val error: Failure, val retry: Int, val delayMs: Long) : Event("retry")

    data class TurnEnd(val stopReason: String?, val usage: Usage) : Event("turn_end")

    /** The last event of a run. */
    data class Done(val result: RunResult) : Event("done")

    /** The same JSON as in every other language, to forward to a browser, say. */
    fun toJson(): JsonObject = buildJsonObject {
        put("type", type)
        putFields(this@Event)
    }
}

private fun JsonObjectBuilder.putFields(event: Event) {
    when (event) {
        is Event.Text -> put("text", event.text)
        is Event.Thinking -> put("text", event.text)
        is Event.CallStart -> putNames(event.id, event.name, event.toolset)
        is Event.CallInput -> {
            put("id", event.id)
            put("path", JsonArray(event.path))
            put("text", event.text)
        }
        is Event.CallReady -> {
            putNames(event.id, event.name, event.toolset)
            put("input", parse(event.rawInput))
        }
        is Event.CallRunning -> putNames(event.id, event.name, event.toolset)
        is Event.CallResult -> {
            putNames(event.id, event.name, event.toolset)
            put("status", event.status)
            put("bytes", event.bytes)
            put("duration_ms", event.durationMs)
            put("cut", event.cut)
        }
        is Event.Block -> put("block", parse(event.json))
        Event.Discard -> Unit
        is Event.Retry -> {
            put("error", coreJson.encodeToJsonElement(event.error))
            put("retry", event.retry)
            put("delay_ms", event.delayMs)
        }
        is Event.TurnEnd -> {
            put("stop_reason", event.stopReason)
            put("usage", coreJson.encodeToJsonElement(event.usage))
        }
        is Event.Done -> put("result", event.result.toJson())
    }
}

internal fun JsonObjectBuilder.putNames(id: String, name: String, toolset: String?) {
    put("id", id)
    put("name", name)
    put("toolset", toolset)
}

internal fun FfiEvent.lift(): Event = when (this) {
    is FfiEvent.Text -> Event.Text(text)
    is FfiEvent.Thinking -> Event.Thinking(text)
    is FfiEvent.CallStart -> Event.CallStart(id, name, toolset)
    is FfiEvent.CallInput -> Event.CallInput(id, path.map(FfiPathStep::lift), text)
    is FfiEvent.CallReady -> Event.CallReady(id, name, toolset, input)
    is FfiEvent.CallRunning -> Event.CallRunning(id, name, toolset)
    is FfiEvent.CallResult -> Event.CallResult(id, name, toolset, status, bytes.toInt(), durationMs.toLong(), cut)
    is FfiEvent.Block -> Event.Block(json)
    FfiEvent.Discard -> Event.Discard
    is FfiEvent.Retry -> Event.Retry(coreJson.decodeFromString(errorJson), retry.toInt(), delayMs.toLong())
    is FfiEvent.TurnEnd -> Event.TurnEnd(stopReason, Usage(usage))
}

private fun FfiPathStep.lift(): JsonPrimitive = when (this) {
    is FfiPathStep.Key -> JsonPrimitive(key)
    is FfiPathStep.Index -> JsonPrimitive(index.toInt())
}
