import kotlinx.coroutines.flow.asFlow
import kotlinx.serialization.Serializable
import kotlinx.serialization.json.Json
import toolturn.Image
import toolturn.Range
import toolturn.Request
import toolturn.Response
import toolturn.Tool
import toolturn.ToolResult
import toolturn.Transport
import toolturn.tool
import java.io.File

/** `workloads.py` describes the fields. */
@Serializable
class Workload(
    val job: String,
    val tools: List<String>,
    val rows: Boolean,
    val result: String,
    val structured: Boolean,
    val image: String,
    val streams: Boolean,
    val follows: String,
    val fresh: Boolean,
    val url: String,
    val replies: List<Reply>,
    val history: String,
    val answer: String,
    val inputs: List<String>,
    val shown: String,
    val sent: Long,
    val saves: Int,
    val count: Int,
)

@Serializable
class Reply(val body: String, val ends: List<Int>)

@Serializable
class Row(@Range(min = 0) val id: Int, val kind: Kind, val tags: List<String>)

@Suppress("EnumEntryName")
enum class Kind { debit, credit }

@Serializable
class Input(val text: String, val limit: Int = 10)

@Serializable
class Ledger(val text: String, val rows: List<Row>)

private val lenient = Json { ignoreUnknownKeys = true }

/** A workload's replies, its tools, and a check of the outcome. */
class Mock(val path: String) : Transport {
    val work: Workload = lenient.decodeFromString(File(path).readText())
    val shown = StringBuilder()
    var saves = 0
    private val inputs = mutableListOf<String>()
    private var requests = 0
    private var sent = 0L

    private val rows: List<Row>? = if (work.structured) Json.decodeFromString(work.result) else null
    private val returned: Any =
        if (work.image.isEmpty()) work.result else ToolResult(listOf(Image(File(work.image).readBytes(), "image/png")))
    private val replies = work.replies.map { reply ->
        val body = reply.body.toByteArray()
        (listOf(0) + reply.ends).zipWithNext(body::copyOfRange)
    }

    override suspend fun send(request: Request): Response {
        sent += request.body.size
        val type = if (work.streams) "text/event-stream" else "application/json"
        return Response(200, mapOf("content-type" to type), replies[requests++].asFlow())
    }

    fun tools(): List<Tool> = work.tools.map { name ->
        val about = "Look something up. Use when the user asks about it."
        when {
            work.rows -> tool(name, about) { input: Ledger -> work.result.also { inputs += input.text } }
            rows != null -> tool(name, about) { input: Input -> rows.also { inputs += input.text } }
            else -> tool(name, about) { input: Input -> returned.also { inputs += input.text } }
        }
    }

    /** Checks one conversation's outcome, and forgets it. */
    fun verify(answer: String?) {
        check(answer == work.answer) { "wrong answer" }
        check(requests == replies.size) { "wrong number of requests" }
        check(sent >= work.sent) { "results were not sent" }
        check(saves >= work.saves) { "checkpoints were left out" }
        check(inputs.sorted() == work.inputs) { "wrong calls" }
        check(shown.toString() == work.shown) { "wrong text in the callback" }
        requests = 0
        sent = 0
        saves = 0
        inputs.clear()
        shown.clear()
    }
}
