package toolturn

import kotlinx.coroutines.currentCoroutineContext
import kotlinx.coroutines.ensureActive
import kotlinx.coroutines.flow.Flow
import kotlinx.coroutines.flow.flow
import toolturn.ffi.Machine
import toolturn.ffi.Setup

/**
 * Options, tools and a transport. It is immutable, so share one between coroutines.
 *
 * @param baseUrl The provider's by default. In an app, your own backend.
 * @param apiKey From the environment by default, unless there is a [transport]. An empty one sends none.
 * @param headers Added to every request, such as your backend's `Authorization`.
 */
class Agent(
    val model: String,
    system: String? = null,
    tools: List<Tool> = emptyList(),
    options: Options = Options(),
    baseUrl: String? = null,
    apiKey: String? = null,
    headers: Map<String, String> = emptyMap(),
    transport: Transport? = null,
) : AutoCloseable {
    private val options = options.copy(
        model = model,
        system = system ?: options.system,
        tools = tools + options.tools.orEmpty(),
    )
    private val tools = this.options.tools.orEmpty().associateBy(Tool::name)
    internal val setup =
        core { Setup(this.options.toJson(), baseUrl, apiKey ?: transport?.let { "" }, headers.lower()) }
    internal val transport = transport ?: OkHttpTransport.shared

    /** An empty conversation, or one from the JSON of an existing history. */
    fun conversation(messages: String? = null): Conversation =
        Conversation(core { if (messages == null) Machine.empty(setup) else Machine.ofAgent(setup, null, messages) })

    /** A conversation from a snapshot that any language made, under this agent's policy. */
    fun restore(snapshot: ByteArray): Conversation = Conversation(core { Machine.ofAgent(setup, snapshot, null) })

    /**
     * Runs until the model has answered, or a call needs approval or a result. With no prompt, it resumes
     * [conversation]. If the caller is cancelled, it throws once the tools have stopped.
     *
     * @param context Reaches tools as [ToolContext.context].
     * @param parent The call that this run serves, which it is charged to and cancelled with.
     * @param checkpoint Saves the conversation. The run waits for it, and if it throws, no tool starts and
     *   the run throws that error.
     * @throws Stopped for any other stop.
     */
    suspend fun run(
        prompt: List<Content>? = null,
        conversation: Conversation? = null,
        context: Any? = null,
        parent: ToolContext? = null,
        checkpoint: (suspend (Conversation) -> Unit)? = null,
        onEvent: (suspend (Event) -> Unit)? = null,
    ): RunResult {
        val caller = currentCoroutineContext().apply { ensureActive() }
        return Run(this, conversation ?: conversation(), context, parent, checkpoint, onEvent, caller).perform(prompt)
    }

    suspend fun run(
        prompt: String,
        conversation: Conversation? = null,
        context: Any? = null,
        parent: ToolContext? = null,
        checkpoint: (suspend (Conversation) -> Unit)? = null,
        onEvent: (suspend (Event) -> Unit)? = null,
    ): RunResult = run(listOf(Text(prompt)), conversation, context, parent, checkpoint, onEvent)

    /**
     * The events of a run, which starts with each collection and is cancelled with it. After the last,
     * [Event.Done], the flow throws whatever [run] would.
     */
    fun stream(
        prompt: List<Content>? = null,
        conversation: Conversation? = null,
        context: Any? = null,
        parent: ToolContext? = null,
        checkpoint: (suspend (Conversation) -> Unit)? = null,
    ): Flow<Event> = flow { run(prompt, conversation, context, parent, checkpoint, ::emit) }

    fun stream(
        prompt: String,
        conversation: Conversation? = null,
        context: Any? = null,
        parent: ToolContext? = null,
        checkpoint: (suspend (Conversation) -> Unit)? = null,
    ): Flow<Event> = stream(listOf(Text(prompt)), conversation, context, parent, checkpoint)

    /** Frees the native copy of the options at once. Otherwise garbage collection does. */
    override fun close(): Unit = setup.close()

    override fun toString(): String = "Agent($model)"

    internal fun toolFor(call: Call): Tool? = tools[call.toolset ?: call.name]
}
