import com.sun.management.OperatingSystemMXBean
import kotlinx.coroutines.runBlocking
import kotlinx.serialization.json.Json
import toolturn.Agent
import toolturn.Event
import toolturn.Options
import toolturn.tool
import java.lang.management.ManagementFactory

private typealias Contestant = suspend (prompt: String) -> String?

private fun toolturn(mock: Mock): Contestant {
    val tools = mock.workload.tools.map { name -> tool(name, DESCRIPTION) { input: Input -> mock.runTool(input) } }
    val agent =
        Agent("m", tools = tools, options = Options(maxTurns = 1000, stream = mock.workload.streams), transport = mock)
    val listener: suspend (Event) -> Unit = {
        if (it is Event.Text && mock.workload.follows == "text") mock.shown.append(it.text)
        if (it is Event.CallInput) mock.shown.append(it.text)
    }
    val onEvent = listener.takeIf { mock.workload.follows.isNotEmpty() }
    return { prompt -> agent.conversation().use { agent.run(prompt, it, onEvent = onEvent).text } }
}

private val system = ManagementFactory.getOperatingSystemMXBean() as OperatingSystemMXBean

/** The whole process's CPU milliseconds a conversation, collector included, over half a second or more. */
private suspend fun round(contestant: Contestant, mock: Mock): Double {
    val start = system.processCpuTime
    var count = 0
    var batch = 1
    while (system.processCpuTime - start < 500_000_000) {
        repeat(batch) { mock.verify(contestant("Do the job.")) }
        count += batch
        batch = count / 4 + 1
    }
    return (system.processCpuTime - start) / 1e6 / count
}

fun main(): Unit = runBlocking {
    for (workload in Json.decodeFromString<List<Workload>>(System.`in`.reader().readText())) {
        val mock = Mock(workload)
        // A bare loop cannot decode input as it grows.
        val contestants = listOfNotNull(toolturn(mock), BareLoop(mock)::run.takeIf { workload.follows != "input" })
        // The first rounds warm up the JIT compiler.
        val rounds = List(10) { contestants.map { round(it, mock) } }
        val best = contestants.indices.map { index -> rounds.minOf { it[index] } }
        val peer = best.getOrNull(1)?.let { "%.3f | %.2fx".format(it, it / best[0]) } ?: "|"
        println("| Kotlin | ${workload.name} | ${"%.3f".format(best[0])} | $peer |")
    }
}
