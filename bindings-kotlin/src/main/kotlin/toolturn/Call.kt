package toolturn

import kotlinx.serialization.json.JsonObject
import kotlinx.serialization.json.buildJsonObject
import kotlinx.serialization.json.jsonObject
import kotlinx.serialization.json.put
import toolturn.ffi.FfiCall

/**
 * A call of a tool.
 *
 * @property handle Tells calls apart within a conversation.
 * @property id Its id on the wire, unique in the history.
 * @property name The tool's name, or the member's within its toolset.
 * @property rawInput Exactly what the model wrote.
 * @property state One of [CallState].
 */
@ConsistentCopyVisibility
data class Call internal constructor(
    val handle: Int,
    val id: String,
    val name: String,
    val toolset: String?,
    val rawInput: String,
    val state: String,
) {
    internal constructor(call: FfiCall) :
        this(call.handle.toInt(), call.id, call.name, call.toolset, call.input, call.state)

    val input: JsonObject by lazy { parse(rawInput).jsonObject }

    internal fun toJson(): JsonObject = buildJsonObject {
        put("handle", handle)
        putNames(id, name, toolset)
        put("input", input)
        put("state", state)
    }
}

/** A call that ran, or may have, in the part of a conversation that [Conversation.rewind] removed. */
data class Forgotten(val id: String, val name: String, val rawInput: String)
