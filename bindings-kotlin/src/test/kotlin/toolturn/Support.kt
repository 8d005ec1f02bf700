package toolturn

import kotlinx.coroutines.CoroutineScope
import kotlinx.coroutines.delay
import kotlinx.coroutines.runBlocking
import kotlinx.coroutines.withTimeout
import kotlinx.serialization.Serializable
import kotlinx.serialization.json.JsonArray
import kotlinx.serialization.json.JsonElement
import kotlinx.serialization.json.JsonObject
import kotlinx.serialization.json.jsonArray
import kotlinx.serialization.json.jsonObject
import kotlinx.serialization.json.jsonPrimitive

@Serializable
data class Lookup(val id: String)

fun test(body: suspend CoroutineScope.() -> Unit): Unit = runBlocking { withTimeout(30_000, body) }

suspend fun eventually(isTrue: () -> Boolean) {
    while (!isTrue()) delay(5)
}

fun lookupTool(
    name: String = "get",
    run: suspend ToolContext.(Lookup) -> Any? = {
        "ok"
    },
) = tool(name, "Fetch one invoice.", run)

/** A reply that calls the tools. The ids are `c0`, `c1` and so on. */
fun calling(vararg names: String) =
    """{"calls": ${names.mapIndexed { n, name -> """{"name": "$name", "id": "c$n", "input": {"id": "inv_$n"}}""" }}}"""

fun scripted(script: String, vararg tools: Tool, options: Options = Options()): Pair<Agent, ScriptedModel> {
    val model = ScriptedModel(script)
    return Agent("m", tools = tools.toList(), options = options, transport = model) to model
}

fun json(text: String): JsonObject = parse(text).jsonObject

fun JsonElement.text(key: String): String? = jsonObject[key]?.jsonPrimitive?.content

/** The `tool_result` blocks of the history. */
val Conversation.results: List<JsonElement>
    get() = parse(messages()).jsonArray.flatMap { it.jsonObject["content"] as? JsonArray ?: emptyList() }.filter {
        it.text("type") ==
            "tool_result"
    }

val Conversation.resultTexts get() = results.map { it.text("content") }

val Conversation.resultErrors get() = results.map { it.text("is_error") == "true" }
