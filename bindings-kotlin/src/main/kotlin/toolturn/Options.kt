package toolturn

import kotlinx.serialization.SerialName
import kotlinx.serialization.Serializable
import kotlinx.serialization.Transient
import kotlinx.serialization.json.JsonArray
import kotlinx.serialization.json.JsonElement
import kotlinx.serialization.json.JsonNull
import kotlinx.serialization.json.JsonObject
import kotlinx.serialization.json.JsonPrimitive
import kotlinx.serialization.json.buildJsonObject
import kotlinx.serialization.json.encodeToJsonElement
import kotlinx.serialization.json.jsonObject
import kotlinx.serialization.json.put

/**
 * The options of an agent or a conversation. `docs/reference.md` gives meanings and defaults. One
 * that is `null` keeps its default or, in [Conversation.configure], its value.
 *
 * @property systemBlocks `system` as a list of blocks, which may carry cache marks.
 * @property extra Any options by their names in the reference. `JsonNull` restores a default.
 */
@Serializable
data class Options(
    val model: String? = null,
    val dialect: Dialect? = null,
    val system: String? = null,
    @Transient val systemBlocks: List<JsonObject>? = null,
    @Transient val tools: List<Tool>? = null,
    val withdrawn: List<String>? = null,
    @Transient val toolChoice: ToolChoice? = null,
    val disableParallelToolUse: Boolean? = null,
    val maxTokens: Int? = null,
    val stream: Boolean? = null,
    val cache: Boolean? = null,
    @Transient val params: JsonObject? = null,
    val betas: List<String>? = null,
    val apiVersion: String? = null,
    val maxTurns: Int? = null,
    val onLimit: OnLimit? = null,
    val maxRepeats: Int? = null,
    val tokenBudget: Long? = null,
    val costBudget: Double? = null,
    val prices: Prices? = null,
    val deadlineMs: Long? = null,
    val maxRetries: Int? = null,
    val idleTimeoutMs: Int? = null,
    val abortGraceMs: Int? = null,
    val maxResultBytes: Int? = null,
    val maxConcurrency: Int? = null,
    @Transient val output: JsonObject? = null,
    val maxOutputRetries: Int? = null,
    val onFull: OnFull? = null,
    val maxHistoryBytes: Int? = null,
    val maxDepth: Int? = null,
    val platform: Platform? = null,
    val asyncTools: Boolean? = null,
    val toolChanges: Boolean? = null,
    val compaction: Boolean? = null,
    val resumption: Boolean? = null,
    val threads: Boolean? = null,
    @Transient val extra: JsonObject? = null,
) {
    /** JSON values bypass the serializer, which would respell their numbers. */
    internal fun toJson(): String {
        val verbatim =
            buildJsonObject {
                systemBlocks?.let { put("system", JsonArray(it)) }
                tools?.let { put("tools", JsonArray(it.map(Tool::option))) }
                toolChoice?.let { put("tool_choice", it.json) }
                params?.let { put("params", it) }
                output?.let { put("output", it) }
                extra?.forEach { (name, value) -> put(name, value) }
            }
        val given = coreJson.encodeToJsonElement(this).jsonObject.filterValues { it != JsonNull }
        return JsonObject(given + verbatim).toString()
    }
}

/** A model's prices, in dollars a million tokens. */
@Serializable
data class Prices(
    val input: Double,
    val output: Double,
    val cacheRead: Double? = null,
    val cacheWrite: Double? = null,
    @SerialName("cache_write_1h") val cacheWrite1h: Double? = null,
)

@Serializable
enum class Dialect {
    @SerialName("anthropic")
    ANTHROPIC,

    @SerialName("openai-chat")
    OPENAI_CHAT,
}

@Serializable
enum class Platform {
    @SerialName("direct")
    DIRECT,

    @SerialName("vertex")
    VERTEX,

    @SerialName("bedrock")
    BEDROCK,

    @SerialName("bedrock-messages")
    BEDROCK_MESSAGES,
}

@Serializable
enum class OnLimit {
    @SerialName("stop")
    STOP,

    @SerialName("answer")
    ANSWER,
}

@Serializable
enum class OnFull {
    @SerialName("stop")
    STOP,

    @SerialName("trim")
    TRIM,
}

/** Whether the model must call a tool. */
class ToolChoice private constructor(internal val json: JsonElement) {
    companion object {
        val AUTO: ToolChoice = ToolChoice(JsonPrimitive("auto"))
        val ANY: ToolChoice = ToolChoice(JsonPrimitive("any"))
        val NONE: ToolChoice = ToolChoice(JsonPrimitive("none"))

        fun tool(name: String): ToolChoice = ToolChoice(buildJsonObject { put("name", name) })
    }
}
