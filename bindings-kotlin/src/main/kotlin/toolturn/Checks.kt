package toolturn

import kotlinx.serialization.Serializable
import kotlinx.serialization.json.JsonArray
import toolturn.ffi.checkMessages
import toolturn.ffi.lintTools
import toolturn.ffi.repairMessages

/** A rule that a history breaks, at a [path] such as `messages.3.content.0`. */
@Serializable
data class Problem(val rule: String, val path: String, val message: String, val mend: String)

/** One thing that [repair] did. */
@Serializable
data class Change(val rule: String, val path: String, val message: String)

/** The JSON of [messages] that can be sent, what that took, and what only the caller can mend. */
data class Repaired(val messages: String, val changes: List<Change>, val remaining: List<Problem>)

/** One thing to change in a list of tools. */
@Serializable
data class Advice(val code: String, val tool: String?, val message: String)

/** Lists the rules that the JSON of a list of messages or a request body breaks. */
fun check(messages: String): List<Problem> = coreJson.decodeFromString(core { checkMessages(messages) })

/** Makes the smallest change after which the messages can be sent. */
fun repair(messages: String): Repaired = with(core { repairMessages(messages) }) {
    Repaired(this.messages, coreJson.decodeFromString(changesJson), coreJson.decodeFromString(remainingJson))
}

/** Reviews tools for what the API would refuse, and for what makes a model choose badly. */
fun lint(tools: List<Tool>): List<Advice> =
    coreJson.decodeFromString(core { lintTools(JsonArray(tools.map(Tool::definition)).toString()) })
