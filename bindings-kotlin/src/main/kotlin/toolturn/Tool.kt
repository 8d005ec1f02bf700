package toolturn

import kotlinx.serialization.DeserializationStrategy
import kotlinx.serialization.KSerializer
import kotlinx.serialization.json.JsonElement
import kotlinx.serialization.json.JsonObject
import kotlinx.serialization.json.JsonPrimitive
import kotlinx.serialization.json.buildJsonObject
import kotlinx.serialization.json.put
import kotlinx.serialization.serializer
import kotlinx.serialization.serializerOrNull
import toolturn.ffi.toolName
import kotlin.reflect.KType
import kotlin.reflect.typeOf

/**
 * A tool whose schema comes from its `@Serializable` input type. Take `Unit` for no input.
 *
 * [run] returns a `String`, any serialisable value, a [ToolResult] or [Deferred]. What it throws
 * becomes an error result. It runs in the caller's dispatcher, so it must not block.
 */
inline fun <reified Input, reified Output> tool(
    name: String,
    description: String,
    noinline run: suspend ToolContext.(Input) -> Output,
): Tool = typedTool(name, description, serializer<Input>(), typeOf<Output>(), run)

@PublishedApi
internal fun <Input> typedTool(
    name: String,
    description: String,
    input: KSerializer<Input>,
    outputType: KType,
    run: suspend ToolContext.(Input) -> Any?,
): Tool {
    val serializer = runCatching { serializerOrNull(outputType) }.getOrNull()
    return Tool(name, custom(name, description, schemaOf(input.descriptor)), needsApproval = null) {
        when (val output = run(decode(input))) {
            is String, is ToolResult, is Content, is JsonElement, Deferred, Unit -> output
            else -> serializer?.let { toolJson.encodeToString(it, output) } ?: output
        }
    }
}

private fun custom(name: String, description: String, inputSchema: JsonObject): JsonObject = buildJsonObject {
    put("name", name)
    put("description", description)
    put("input_schema", inputSchema)
}

/** A tool: its definition for the model, its policy, and the function that runs it. See [tool]. */
class Tool internal constructor(
    /** Its name, or that of its toolset. */
    internal val name: String?,
    /** What the core's `tools` option takes. */
    internal val option: JsonObject,
    internal val needsApproval: (suspend ToolContext.() -> Boolean)?,
    internal val run: (suspend ToolContext.() -> Any?)?,
) {
    /** A tool with a plain JSON Schema, and untyped input. */
    constructor(
        name: String,
        description: String,
        inputSchema: JsonObject,
        run: suspend ToolContext.(JsonObject) -> Any?,
    ) : this(name, custom(name, description, inputSchema), null, { run(call.input) })

    /** Holds every call until it is approved or denied. */
    fun approval(): Tool = flag("approval")

    /** Holds a call if [isNeeded] returns true or throws. */
    inline fun <reified Input> approval(noinline isNeeded: suspend ToolContext.(Input) -> Boolean): Tool =
        approval(serializer<Input>(), isNeeded)

    @PublishedApi
    internal fun <Input> approval(
        input: DeserializationStrategy<Input>,
        isNeeded: suspend ToolContext.(Input) -> Boolean,
    ): Tool = Tool(name, with("approval", JsonPrimitive("review")).option, { isNeeded(decode(input)) }, run)

    /** Runs alone, and in order. */
    fun exclusive(): Tool = flag("exclusive")

    /** Is safe to run twice, so a call that the app's death interrupted runs again. */
    fun idempotent(): Tool = flag("idempotent")

    /** Is meant to be called again and again, so `maxRepeats` does not count it. */
    fun polls(): Tool = flag("polls")

    /** Is safe to stop midway, so a message that interrupts cancels it. */
    fun cancellable(): Tool = flag("cancellable")

    /** May start before the reply has ended. Needs [idempotent]. */
    fun eager(): Tool = flag("eager")

    /** Lets the model go on while it runs. Needs [Options.asyncTools]. */
    fun background(): Tool = flag("background")

    /** Has the provider constrain the input to the schema. */
    fun strict(): Tool = flag("strict")

    fun timeoutMs(time: Int): Tool = with("timeout_ms", JsonPrimitive(time))

    fun maxResultBytes(count: Int): Tool = with("max_result_bytes", JsonPrimitive(count))

    /** Sets any flag, by its name in `docs/reference.md`. */
    fun with(flag: String, value: JsonElement): Tool =
        Tool(name, JsonObject(option + (flag to value)), needsApproval, run)

    private fun flag(name: String): Tool = with(name, JsonPrimitive(true))

    /** The definition as the model sees it. */
    internal val definition: JsonElement
        get() = option["definition"] ?: option["server"] ?: JsonObject(option.filterKeys { it in WIRE_FIELDS })

    companion object {
        private val WIRE_FIELDS = setOf("name", "description", "input_schema", "strict")

        /** A tool from any wire definition, such as `bash`, a toolset or one with `defer_loading`. */
        fun fromDefinition(definition: JsonObject, run: suspend ToolContext.(JsonObject) -> Any?): Tool {
            val name = core { toolName(definition.toString()) }
            return Tool(name, JsonObject(mapOf("definition" to definition)), null) { run(call.input) }
        }

        /** A tool that the provider runs, such as web search. */
        fun server(definition: JsonObject): Tool = Tool(null, JsonObject(mapOf("server" to definition)), null, null)
    }
}
