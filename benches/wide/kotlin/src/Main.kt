// Plays the workloads that main.py asks for.

import com.sun.management.OperatingSystemMXBean
import kotlinx.coroutines.runBlocking
import kotlinx.serialization.json.Json
import kotlinx.serialization.json.jsonArray
import toolturn.Agent
import toolturn.Conversation
import toolturn.Event
import toolturn.Options
import toolturn.repair
import java.lang.management.ManagementFactory

/** The JVM reads the process's CPU time in steps of 10 ms. */
private const val SHORTEST_ROUND_MS = 200.0
private val system = ManagementFactory.getOperatingSystemMXBean() as OperatingSystemMXBean

private fun agentOf(mock: Mock) = Agent(
    "claude-opus-5-5",
    tools = mock.tools(),
    options = Options(maxTurns = 10_000, stream = mock.work.streams),
    baseUrl = mock.work.url.ifEmpty { null },
    apiKey = "dummy",
    transport = mock.takeIf { it.work.url.isEmpty() },
)

private suspend fun converse(agent: Agent, mock: Mock) {
    val show: suspend (Event) -> Unit = {
        if (it is Event.Text && mock.work.follows == "text") mock.shown.append(it.text)
        if (it is Event.CallInput) mock.shown.append(it.text)
    }
    val save: suspend (Conversation) -> Unit = { if (it.snapshot().isNotEmpty()) mock.saves++ }
    val checkpoint = save.takeIf { mock.work.saves > 0 }
    val onEvent = show.takeIf { mock.work.follows.isNotEmpty() }
    agent.conversation().use {
        mock.verify(agent.run("Do the job.", it, checkpoint = checkpoint, onEvent = onEvent).text)
    }
}

/** The CPU milliseconds of a job, collector and compiler included, over as many as fit in [budgetMs]. */
private suspend fun round(mock: Mock, budgetMs: Double): Double {
    val agent = agentOf(mock)
    val history = mock.work.history
    val imported = agent.conversation(history)
    val snapshot = imported.snapshot()
    var conversation: Conversation? = null
    var count = 0
    var jobs = 0
    val start = system.processCpuTime
    while (system.processCpuTime - start < budgetMs * 1e6) {
        repeat(jobs / 4 + 1) {
            conversation?.close()
            when (mock.work.job) {
                "run" -> if (mock.work.fresh) agentOf(mock).use { converse(it, mock) } else converse(agent, mock)
                "import" -> conversation = agent.conversation(history)
                "snapshot" -> conversation = agent.restore(imported.snapshot())
                "trim" -> conversation = agent.restore(snapshot).apply { trim(1) }
                "check" -> count = toolturn.check(history).size
                "repair" -> count = repair(history).changes.size
            }
            jobs++
        }
    }
    val ms = (system.processCpuTime - start) / 1e6 / jobs
    conversation?.use { count = Json.parseToJsonElement(it.messages()).jsonArray.size }
    check(count == mock.work.count) { "wrong count" }
    return ms
}

fun main(): Unit = runBlocking {
    var loaded: Mock? = null
    for (line in generateSequence(::readlnOrNull)) {
        val (ms, path) = line.split(" ", limit = 2)
        loaded = loaded?.takeIf { it.path == path } ?: Mock(path)
        println(round(loaded, maxOf(ms.toDouble(), SHORTEST_ROUND_MS)))
    }
}
