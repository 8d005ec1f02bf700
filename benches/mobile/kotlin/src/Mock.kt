import kotlinx.coroutines.flow.flow
import kotlinx.coroutines.flow.toList
import kotlinx.coroutines.runBlocking
import kotlinx.coroutines.yield
import kotlinx.serialization.Serializable
import toolturn.Request
import toolturn.Response
import toolturn.ScriptedModel
import toolturn.Transport

const val DESCRIPTION = "Look something up. Use when the user asks about it."

@Serializable
class Workload(
    val name: String,
    val script: String,
    val requests: Int,
    val tools: List<String>,
    val result: String,
    val streams: Boolean,
    val paced: Boolean,
    val follows: String,
    val answer: String,
    val inputs: List<String>,
    val shown: String,
)

@Serializable
class Input(val text: String = "", val limit: Int = 10)

/** Serves replies that were made beforehand, and checks what each contestant makes of them. */
class Mock(val workload: Workload) : Transport {
    private var requests = 0
    private val inputs = mutableListOf<String>()
    val shown = StringBuilder()

    private val replies = runBlocking {
        val model = ScriptedModel(workload.script)
        val messages = """[{"role": "user", "content": "Hi"}]"""
        val body = """{"model": "m", "max_tokens": 1, "stream": ${workload.streams}, "messages": $messages}"""
        List(workload.requests) {
            model.send(Request("", emptyMap(), body.toByteArray())).run {
                headers to
                    this.body.toList()
            }
        }
    }

    override suspend fun send(request: Request): Response {
        val (headers, chunks) = replies[requests++]
        val body = flow {
            for (chunk in chunks) {
                emit(chunk)
                if (workload.paced) yield()
            }
        }
        return Response(200, headers, body)
    }

    fun runTool(input: Input): String = workload.result.also { inputs += input.text }

    /** Checks one conversation's outcome, and forgets it. */
    fun verify(answer: String?) {
        check(answer == workload.answer && requests == workload.requests) { "wrong answer" }
        check(inputs.sorted() == workload.inputs) { "wrong calls" }
        check(shown.toString() == workload.shown) { "wrong text in the callback" }
        requests = 0
        inputs.clear()
        shown.clear()
    }
}
