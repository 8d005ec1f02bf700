// toolturn's Kotlin agent.

import kotlinx.coroutines.awaitCancellation
import kotlinx.coroutines.delay
import kotlinx.serialization.Serializable
import kotlinx.serialization.json.Json
import kotlinx.serialization.json.JsonObject
import kotlinx.serialization.json.jsonObject
import toolturn.Agent
import toolturn.Conversation
import toolturn.Stopped
import toolturn.Tool
import toolturn.ToolContext
import toolturn.ToolError
import toolturn.tool

@Serializable data class Order(val id: Long)

fun plain(name: String, run: suspend ToolContext.() -> String): Tool = tool(name, "A tool.") { _: Unit ->
    println("ran $name")
    run()
}

fun wire(definition: String): JsonObject = Json.parseToJsonElement(definition).jsonObject

val tools = listOf(
    tool("get_order", "A tool.") { order: Order ->
        println("ran get_order ${order.id}")
        "Order ${order.id} has shipped."
    },
    plain("fail") { throw ToolError("") },
    plain("dump") { "log line.\n".repeat(500_000) },
    plain("clip") { "Thanks 😀".dropLast(1) },
    plain("hang") {
        delay(300)
        (context as Conversation).cancel()
        awaitCancellation()
    },
    Tool.fromDefinition(wire("""{"type": "computer_toolset_20260801"}""")) {
        println("ran click")
        "Clicked."
    },
    Tool.server(wire("""{"type": "web_search_20250305", "name": "web_search"}""")),
)

suspend fun main() {
    val agent = Agent(model = "claude-opus-5-5", tools = tools)
    val conversation = agent.conversation()
    for (prompt in listOf("Where is my order?", "Go on.")) {
        try {
            return println("answer ${agent.run(prompt, conversation, context = conversation).text}")
        } catch (stopped: Stopped) {
            if (stopped.result.stop != "cancelled") return println("stop ${stopped.result.stop}")
        }
    }
}
