// Pays an invoice, and survives being killed. Start it, kill it while it waits for the bank, and
// start it again in the same folder: it finishes, and does not pay twice.

import kotlinx.coroutines.Dispatchers
import kotlinx.coroutines.delay
import kotlinx.coroutines.withContext
import kotlinx.serialization.Serializable
import toolturn.Agent
import toolturn.Conversation
import toolturn.Stop
import toolturn.tool
import java.io.File
import java.nio.file.Files
import java.nio.file.StandardCopyOption.ATOMIC_MOVE

@Serializable data class Invoice(val id: String)

private val saved = File("conversation.snapshot")
private val ledger = File("ledger.txt")

private val pay = tool("pay", "Pay one invoice.") { invoice: Invoice ->
    withContext(Dispatchers.IO) { ledger.appendText("paid ${invoice.id}\n") }
    println("Waiting for the bank. Kill me now.")
    delay(30_000)
    "Paid."
}

private val listPayments = tool("list_payments", "List the payments that were made.") { _: Unit ->
    withContext(Dispatchers.IO) { if (ledger.exists()) ledger.readText() else "" }
}

/** A kill at any moment leaves the old snapshot or the new one. */
private suspend fun save(conversation: Conversation) {
    withContext(Dispatchers.IO) {
        val draft = File("$saved.new").apply { writeBytes(conversation.snapshot()) }
        Files.move(draft.toPath(), saved.toPath(), ATOMIC_MOVE)
    }
}

suspend fun main() {
    val agent = Agent(model = "claude-opus-5-5", tools = listOf(pay, listPayments.idempotent()))
    val opened = if (saved.exists()) {
        agent.restore(saved.readBytes())
    } else {
        agent.conversation().apply {
            say("Pay inv_42.")
        }
    }
    opened.use { conversation ->
        if (conversation.result?.stop != Stop.END_TURN) agent.run(conversation = conversation, checkpoint = ::save)
        println(conversation.result?.text)
    }
}
