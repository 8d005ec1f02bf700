import kotlinx.serialization.Serializable
import toolturn.Agent
import toolturn.ToolError
import toolturn.tool

@Serializable data class Lookup(val id: String)

suspend fun main() {
    val getInvoice = tool("get_invoice", "Fetch one invoice. Use when the user asks what they owe.") { input: Lookup ->
        if (input.id != "inv_42") throw ToolError("No invoice ${input.id}.")
        mapOf("amount_due" to 120)
    }
    val agent = Agent(model = "claude-opus-5-5", tools = listOf(getInvoice))
    println(agent.run("What do I owe on inv_42?").text)
}
