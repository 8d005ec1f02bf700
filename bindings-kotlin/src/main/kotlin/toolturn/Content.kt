package toolturn

import kotlinx.serialization.SerializationException
import kotlinx.serialization.json.JsonArray
import kotlinx.serialization.json.JsonElement
import kotlinx.serialization.json.JsonNull
import kotlinx.serialization.json.JsonObject
import kotlinx.serialization.json.JsonPrimitive
import kotlinx.serialization.serializerOrNull
import toolturn.ffi.FfiBody
import toolturn.ffi.FfiContent
import toolturn.ffi.FfiOutput

/** One part of a user message or a tool's result. */
sealed interface Content

data class Text(val text: String) : Content

/** A JPEG, PNG, GIF or WebP file. */
class Image(val data: ByteArray, val mediaType: String) : Content

/** A PDF, or plain text that the model can cite. */
class Document(val data: ByteArray, val mediaType: String, val title: String = "") : Content

data class SearchResult(val source: String, val title: String, val text: String) : Content

/** Any other block of the API, such as a `browser_state`. */
data class Block(val json: JsonObject) : Content

/**
 * A tool's result with rich content or a status.
 *
 * @property isRunning The tool goes on in the background, and a later result will end it.
 */
data class ToolResult(
    val content: List<Content> = emptyList(),
    val isError: Boolean = false,
    val isRunning: Boolean = false,
) {
    constructor(text: String, isError: Boolean = false) : this(listOf(Text(text)), isError)

    internal fun lower(): FfiOutput = FfiOutput(content.lower(), isError, isRunning)

    internal companion object {
        /** A string stays text, a result stays itself, and any other value becomes JSON text. */
        fun of(value: Any?): ToolResult = when (value) {
            is ToolResult -> value
            is Content -> ToolResult(listOf(value))
            is String -> ToolResult(value)
            Unit -> ToolResult()
            else -> ToolResult(jsonOf(value).toString())
        }
    }
}

/** What a tool returns to answer later: the run stops with `needs_results` until [Conversation.answer]. */
data object Deferred

/** Serialises a value by its class, for where its declared type says too little. */
private fun jsonOf(value: Any?): JsonElement = when (value) {
    null -> JsonNull
    is JsonElement -> value
    is Map<*, *> -> JsonObject(value.entries.associate { it.key.toString() to jsonOf(it.value) })
    is Collection<*> -> JsonArray(value.map(::jsonOf))
    is String -> JsonPrimitive(value)
    else -> toolJson.encodeToJsonElement(serializerOrNull(value.javaClass) ?: refuse(value), value)
}

private fun refuse(value: Any): Nothing =
    throw SerializationException("a result cannot be a ${value.javaClass.name}: mark it @Serializable")

internal fun List<Content>.lower(): FfiBody =
    (singleOrNull() as? Text)?.let { FfiBody.Text(it.text) } ?: FfiBody.Parts(map(Content::lower))

private fun Content.lower(): FfiContent = when (this) {
    is Text -> FfiContent.Text(text)
    is Image -> FfiContent.Image(data, mediaType)
    is Document -> FfiContent.Document(data, mediaType, title)
    is SearchResult -> FfiContent.SearchResult(source, title, text)
    is Block -> FfiContent.Block(json.toString())
}
