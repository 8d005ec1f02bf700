import kotlinx.serialization.SerialName
import kotlinx.serialization.Serializable
import kotlinx.serialization.json.Json
import kotlinx.serialization.json.JsonObject
import toolturn.Request
import toolturn.Response
import toolturn.schemaOf
import java.io.ByteArrayOutputStream

/** A hand-written loop on kotlinx.serialization's typed decoder. It checks nothing and handles no error. */
class BareLoop(private val mock: Mock) {
    @Serializable
    class Block(
        val type: String,
        var text: String? = null,
        val id: String? = null,
        val name: String? = null,
        var input: Input? = null,
        @SerialName("tool_use_id") val toolUseId: String? = null,
        val content: String? = null,
    )

    @Serializable
    class Message(val role: String, val content: List<Block>)

    @Serializable
    class Definition(val name: String, val description: String, @SerialName("input_schema") val schema: JsonObject)

    @Serializable
    class Body(val model: String, val stream: Boolean, val tools: List<Definition>, val messages: List<Message>)

    @Serializable
    class Delta(val text: String? = null, @SerialName("partial_json") val json: String? = null)

    @Serializable
    class StreamEvent(val type: String, @SerialName("content_block") val block: Block? = null, val delta: Delta? = null)

    private val json = Json { ignoreUnknownKeys = true }
    private val tools = mock.workload.tools.map { Definition(it, DESCRIPTION, schemaOf<Input>()) }

    suspend fun run(prompt: String): String? {
        val messages = mutableListOf(Message("user", listOf(Block("text", prompt))))
        val body = Body("m", mock.workload.streams, tools, messages)
        while (true) {
            val response = mock.send(Request("", emptyMap(), json.encodeToString(body).toByteArray()))
            val blocks = if (body.stream) readStream(response) else readWhole(response)
            val results = blocks.mapNotNull { call ->
                call.input?.let { Block("tool_result", toolUseId = call.id, content = mock.runTool(it)) }
            }
            if (results.isEmpty()) return blocks.last().text
            messages += listOf(Message("assistant", blocks), Message("user", results))
        }
    }

    private suspend fun readWhole(response: Response): List<Block> {
        val bytes = ByteArrayOutputStream()
        response.body.collect(bytes::write)
        return json.decodeFromString<Message>(bytes.toString("UTF-8")).content
    }

    private suspend fun readStream(response: Response): List<Block> {
        val blocks = mutableListOf<Block>()
        val pieces = StringBuilder()
        var rest = ByteArray(0)
        response.body.collect { chunk ->
            val bytes = rest + chunk
            var start = 0
            for (end in bytes.indices) {
                if (bytes[end] != '\n'.code.toByte()) continue
                if (bytes[start] == 'd'.code.toByte()) read(String(bytes, start + 6, end - start - 6), blocks, pieces)
                start = end + 1
            }
            rest = bytes.copyOfRange(start, bytes.size)
        }
        return blocks
    }

    private fun read(data: String, blocks: MutableList<Block>, pieces: StringBuilder) {
        val event = json.decodeFromString(StreamEvent.serializer(), data)
        val piece = event.delta?.run { text ?: json }
        when {
            piece != null -> {
                pieces.append(piece)
                if (mock.workload.follows == "text") mock.shown.append(piece)
            }
            event.block != null -> blocks += event.block.also { pieces.clear() }
            event.type != "content_block_stop" -> Unit
            blocks.last().type == "text" -> blocks.last().text = pieces.toString()
            else -> blocks.last().input = json.decodeFromString(pieces.toString())
        }
    }
}
