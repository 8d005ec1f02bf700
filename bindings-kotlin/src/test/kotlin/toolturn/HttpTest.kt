package toolturn

import kotlinx.coroutines.CompletableDeferred
import kotlinx.coroutines.cancelAndJoin
import kotlinx.coroutines.launch
import kotlinx.serialization.json.JsonElement
import kotlinx.serialization.json.jsonArray
import kotlinx.serialization.json.jsonObject
import okhttp3.OkHttpClient
import org.junit.jupiter.api.io.TempDir
import java.io.File
import java.net.URI
import kotlin.test.AfterTest
import kotlin.test.Test
import kotlin.test.assertEquals
import kotlin.test.assertFailsWith
import kotlin.test.assertFalse
import kotlin.test.assertNull

private const val KEY = "dummy-key-for-tests"

class HttpTest {
    @TempDir lateinit var folder: File
    private val servers = mutableListOf<Process>()

    /** Puts the scripted model on loopback, and returns its URL. */
    private fun serve(script: String): String {
        val program =
            checkNotNull(System.getenv("TOOLTURN_SCRIPTED_SERVER")) { "run these through `scripts/test kotlin`" }
        val file = folder.resolve("${servers.size}.json").apply { writeText(script) }
        servers += ProcessBuilder(program, file.path).start()
        return servers.last().inputStream.bufferedReader().readLine()
    }

    @AfterTest
    fun stopServers() = servers.forEach { it.outputStream.close() }

    private fun requests(url: String) = parse(URI("$url/requests").toURL().readText()).jsonArray

    private fun JsonElement.header(name: String) = jsonObject.getValue("headers").text(name)

    @Test
    fun `streams through faults`() = test {
        val answer = "Grüße 👋 ".repeat(2000)
        val url = serve(
            """{"chunk_size": 77, "replies": [{"status": 503, "headers": {"retry-after": 0}}, ${calling("get")},
                {"text": "$answer", "fault": "drop"}, "$answer"]}""",
        )
        val shown = StringBuilder()
        val retries = mutableListOf<String>()
        Agent("m", tools = listOf(lookupTool()), baseUrl = url, apiKey = KEY).stream("Go").collect {
            if (it is Event.Text) shown.append(it.text)
            if (it is Event.Discard) shown.clear()
            if (it is Event.Retry) retries += it.error.kind
        }
        assertEquals(answer, shown.toString())
        assertEquals(listOf("server", "transport"), retries)
        assertEquals(List(4) { "/v1/messages" }, requests(url).map { it.text("path") })
        assertEquals(KEY, requests(url)[0].header("x-api-key"))
        assertEquals("application/json", requests(url)[0].header("content-type"))
    }

    @Test
    fun `cancelling in mid-stream closes the connection`() = test {
        val url = serve("""[{"text": "${"word ".repeat(100)}", "fault": "stall"}, "Again."]""")
        val client = OkHttpClient()
        val agent = Agent("m", baseUrl = url, transport = OkHttpTransport(client))
        val conversation = agent.conversation()
        val shown = CompletableDeferred<Unit>()
        val job = launch { agent.stream("Go", conversation).collect { if (it is Event.Text) shown.complete(Unit) } }
        shown.await()
        assertEquals(1, client.connectionPool.connectionCount())
        job.cancelAndJoin()
        eventually { client.connectionPool.connectionCount() == 0 }
        assertEquals("Again.", agent.run(conversation = conversation).text)
    }

    @Test
    fun `a silent server times out`() = test {
        val url = serve("""[{"text": "Never", "fault": "stall", "after": 0}]""")
        val agent = Agent("m", options = Options(idleTimeoutMs = 100, maxRetries = 0), baseUrl = url, apiKey = KEY)
        assertEquals("stalled", assertFailsWith<Stopped> { agent.run("Go") }.result.error?.kind)
    }

    @Test
    fun `follows no redirect`() = test {
        val other = serve("""["Stolen."]""")
        val url = serve("""[{"status": 302, "headers": {"location": "$other/requests"}}]""")
        val agent = Agent("m", baseUrl = url, apiKey = KEY)
        assertEquals("redirect", assertFailsWith<Stopped> { agent.run("Go") }.result.error?.kind)
    }

    @Test
    fun `goes through a backend with no key`() = test {
        val url = serve("""["Hello."]""")
        Agent("m", baseUrl = "$url/llm", apiKey = "", headers = mapOf("Authorization" to "Bearer user-token")).run("Hi")
        val request = requests(url).single()
        assertEquals("/llm/v1/messages", request.text("path"))
        assertEquals("Bearer user-token", request.header("authorization"))
        assertNull(request.header("x-api-key"))
    }

    @Test
    fun `nothing prints the key`() = test {
        val url = serve("""[{"status": 401, "error": "bad key $KEY"}]""")
        var printed = ""
        val agent = Agent("m", baseUrl = url, apiKey = KEY) { request ->
            printed += request
            OkHttpTransport().send(request)
        }
        val stopped = assertFailsWith<Stopped> { agent.run("Go") }
        assertEquals("authentication", stopped.result.error?.kind)
        assertFalse(
            KEY in "$printed $agent ${stopped.stackTraceToString()} ${String(stopped.result.conversation.snapshot())}",
        )
    }
}
