package toolturn

import toolturn.ffi.FfiEvent
import toolturn.ffi.FfiInput
import toolturn.ffi.FfiStep
import toolturn.ffi.Machine

/**
 * A history and the state of its run. Every method is safe from any thread, during a run too.
 *
 * The history is in native memory. [close] frees it at once, and otherwise garbage collection does.
 */
class Conversation internal constructor(internal val machine: Machine) : AutoCloseable {
    /** That of the run under way, which must look again after every change. */
    @Volatile internal var mailbox: Mailbox? = null

    /**
     * A conversation for a host that keeps its own loop, empty or from the JSON of existing [messages].
     * With an agent, use [Agent.conversation].
     */
    constructor(options: Options, messages: String? = null) : this(core { Machine(options.toJson(), null, messages) })

    /** The calls that have no result. */
    val pending: List<Call> get() = machine.pending().map(::Call)

    /** How the latest run ended, unless one is under way or none has begun. */
    val result: RunResult? get() = machine.result()?.let { RunResult(it, this) }

    /** What the whole conversation has used. */
    val usage: Usage get() = Usage(machine.usage())

    /** The size of the model's context after its latest reply. */
    val contextTokens: Long get() = machine.contextTokens().saturated()

    /** Grows with every change worth saving. */
    val revision: Long get() = machine.revision().saturated()

    /** The history, as the text of a JSON array in the dialect's own form. */
    fun messages(): String = machine.messages()

    /** Everything needed to go on later, in any language. It holds no credentials. */
    fun snapshot(): ByteArray = machine.snapshot()

    /** The call of the latest reply that has this id. */
    fun findCall(id: String): Call = Call(core { machine.findCall(id) })

    /**
     * Adds a user message, and returns its mark for [rewind]. During a run it is queued. With
     * [interrupt], calls that have not started are closed.
     */
    fun say(content: List<Content>, interrupt: Boolean = false): Int =
        change { say(content.lower(), interrupt).toInt() }

    fun say(text: String, interrupt: Boolean = false): Int = say(listOf(Text(text)), interrupt)

    /** Gives a call its result: a `String`, any serialisable value or a [ToolResult]. */
    fun answer(call: Call, output: Any?): Unit =
        accept(FfiInput.Answer(call.handle.toUInt(), ToolResult.of(output).lower()))

    fun approve(call: Call): Unit = accept(FfiInput.Approve(call.handle.toUInt()))

    /** Refuses a call, and tells the model why. */
    fun deny(call: Call, reason: String = ""): Unit = accept(FfiInput.Deny(call.handle.toUInt(), reason))

    /** Stops the run now, keeping finished results. */
    fun cancel(): Unit = accept(FfiInput.Cancel)

    /** Changes the options that are not `null`, from the next request on. */
    fun configure(changes: Options): Unit = accept(FfiInput.Configure(changes.toJson()))

    /** Keeps the latest [keep] user messages and what follows them. Returns whether anything went. */
    fun trim(keep: Int, summary: String? = null): Boolean = change { trim(keep.unsigned("keep"), summary) }

    /** Has the server summarise the history before the next request. Needs [Options.compaction]. */
    fun compact(instructions: String = ""): Unit = accept(FfiInput.Compact(instructions))

    /**
     * Removes the user message with this mark and all that follows it. Returns the calls in that part
     * that ran, or may have: their effects are not undone.
     */
    fun rewind(mark: Int): List<Forgotten> =
        change { rewind(mark.toUInt()) }.map { Forgotten(it.id, it.name, it.input) }

    /** Gives the call with this id another result, as when the provider rejects the first. */
    fun replaceResult(id: String, output: Any?): Unit =
        accept(FfiInput.ReplaceResult(id, ToolResult.of(output).lower()))

    /** Counts spending from elsewhere against this run. */
    fun charge(usage: Usage): Unit = accept(FfiInput.Charge(usage.lower()))

    /** Frees the history. A run that is under way is cancelled. */
    override fun close() {
        mailbox?.post(FfiInput.Cancel)
        machine.close()
    }

    // The rest is for a host that keeps its own loop. An `Agent` needs none of it.

    /** Says what to do next. [nowMs] is any clock that never runs backwards. */
    fun poll(nowMs: Long): Step = when (val step = machine.poll(nowMs.clamped())) {
        is FfiStep.Send -> send(step) ?: poll(nowMs)
        is FfiStep.Call -> Step.Call(Call(step.call))
        is FfiStep.Review -> Step.Review(Call(step.call))
        FfiStep.Checkpoint -> Step.Checkpoint
        is FfiStep.AbortAttempt -> Step.AbortAttempt(step.attempt.toInt())
        is FfiStep.AbortCall -> Step.AbortCall(step.call.toInt())
        is FfiStep.Wait -> Step.Wait(step.untilMs?.saturated())
        is FfiStep.Done -> Step.Done(RunResult(step.result, this))
    }

    /** `null` if another thread has ended the attempt since the poll. */
    private fun send(step: FfiStep.Send): Step? = machine.requestBody(step.attempt, step.length)?.let {
        Step.Send(step.attempt.toInt(), step.target, step.headers.lift(), it)
    }

    /** The events since this was last called. */
    fun takeEvents(): List<Event> = machine.takeEvents().map(FfiEvent::lift)

    fun begin(attempt: Int, status: Int, headers: Map<String, String>): Unit =
        accept(FfiInput.Begin(attempt.toUInt(), status.toStatus(), headers.lower()))

    /** Takes a chunk of the response, and says whether the attempt wants more. */
    fun feed(attempt: Int, bytes: ByteArray): Boolean = change {
        (0 until maxOf(bytes.size, 1) step Scratch.SIZE).all { offset ->
            val length = minOf(bytes.size - offset, Scratch.SIZE)
            feed(attempt.toUInt(), Scratch.empty().apply { buffer.put(bytes, offset, length) }.written())
        }
    }

    /** Takes the JSON of one event, from a client that has already done the framing. */
    fun feedEvent(attempt: Int, json: String): Unit = accept(FfiInput.FeedEvent(attempt.toUInt(), json))

    fun end(attempt: Int): Unit = accept(FfiInput.End(attempt.toUInt()))

    /** The request could not be sent, or the response broke off. */
    fun fail(attempt: Int, reason: String): Unit = accept(FfiInput.Fail(attempt.toUInt(), reason))

    /** Keeps a call from running until it is approved or denied. */
    fun hold(call: Call): Unit = accept(FfiInput.Hold(call.handle.toUInt()))

    /** Says that a call's result will come later, from elsewhere. */
    fun defer(call: Call): Unit = accept(FfiInput.DeferCall(call.handle.toUInt()))

    /** Says that a call has stopped with no result. */
    fun aborted(call: Call): Unit = accept(FfiInput.Aborted(call.handle.toUInt()))

    /** Goes on after a stop, with a fresh allowance. */
    fun resume(): Unit = accept(FfiInput.Resume)

    /** Gives up on the calls that were running when the snapshot was taken. */
    fun recover(): Unit = accept(FfiInput.Recover)

    fun setCheckpoints(on: Boolean): Unit = accept(FfiInput.SetCheckpoints(on))

    fun saved(): Unit = accept(FfiInput.Saved)

    /** Seeds the jitter of the pauses between retries. */
    fun seed(seed: Int): Unit = accept(FfiInput.Seed(seed.toUInt()))

    private fun accept(input: FfiInput): Unit = change { accept(input) }

    private inline fun <T> change(input: Machine.() -> T): T = core { machine.input() }.also { mailbox?.wake() }

    companion object {
        /** A conversation from a snapshot that any language made. */
        fun restore(snapshot: ByteArray, options: Options): Conversation =
            Conversation(core { Machine(options.toJson(), snapshot, null) })
    }
}
