package toolturn

import kotlinx.coroutines.CoroutineScope
import kotlinx.coroutines.Job
import kotlinx.coroutines.NonCancellable
import kotlinx.coroutines.SupervisorJob
import kotlinx.coroutines.cancel
import kotlinx.coroutines.currentCoroutineContext
import kotlinx.coroutines.ensureActive
import kotlinx.coroutines.isActive
import kotlinx.coroutines.launch
import kotlinx.coroutines.withContext
import toolturn.ffi.FfiEvent
import toolturn.ffi.FfiInput
import toolturn.ffi.FfiStep
import toolturn.ffi.Runner
import java.util.concurrent.ConcurrentHashMap
import kotlin.coroutines.CoroutineContext

/** One run: it moves bytes, runs tools and sleeps, as the core tells it. */
internal class Run(
    private val agent: Agent,
    private val conversation: Conversation,
    private val context: Any?,
    private val parent: ToolContext?,
    private val checkpoint: (suspend (Conversation) -> Unit)?,
    private val onEvent: (suspend (Event) -> Unit)?,
    caller: CoroutineContext,
) {
    /** No child of the caller, so that a tool which ignores its abort holds up nothing past the grace period. */
    private val scope = CoroutineScope(caller + SupervisorJob())
    private val machine = conversation.machine
    private val mailbox = Mailbox()
    private val alarm = Alarm(mailbox::wake)
    private val attempts = ConcurrentHashMap<UInt, Job>()

    /** The tools and approval functions that have not returned. */
    private val calls = ConcurrentHashMap<Int, ToolContext>()
    private val toolErrors = ConcurrentHashMap<String, Throwable>()

    /** Kept here so that none is lost when the listener throws. */
    private val steps = ArrayDeque<FfiStep>()
    private var isLeaving = false

    @Volatile private var saveError: Throwable? = null

    suspend fun perform(prompt: List<Content>?): RunResult {
        val runner = core { machine.start(agent.setup, prompt?.lower(), onEvent != null, checkpoint != null) }
        conversation.mailbox = mailbox
        val tie = parent?.signal?.invokeOnCompletion { mailbox.post(FfiInput.Cancel) }
        val result =
            try {
                drive(runner)
            } catch (error: Throwable) {
                leave(runner)
                throw error
            } finally {
                tie?.dispose()
                release(runner)
            }
        onEvent?.invoke(Event.Done(result))
        saveError?.let { throw it }
        return if (result.isReturned) result else throw Stopped(result)
    }

    /** The caller is cancelled, or its listener has thrown: stop the tools, keep their results, and save. */
    private suspend fun leave(runner: Runner) {
        isLeaving = true
        mailbox.post(FfiInput.Cancel)
        withContext(NonCancellable) { drive(runner) }
    }

    private fun release(runner: Runner) {
        calls.values.forEach { it.signal.cancel() }
        scope.cancel()
        alarm.cancel()
        conversation.mailbox = null
        runner.use(Runner::end)
    }

    private suspend fun drive(runner: Runner): RunResult {
        while (true) {
            currentCoroutineContext().ensureActive()
            if (steps.isEmpty()) advance(runner).forEach { if (!isLeaving) onEvent?.invoke(it.lift()) }
            while (steps.isNotEmpty()) {
                when (val step = steps.removeFirst()) {
                    is FfiStep.Send -> if (!isLeaving) send(step)
                    is FfiStep.Call -> start(Call(step.call))
                    is FfiStep.Review -> if (!isLeaving) review(Call(step.call))
                    FfiStep.Checkpoint -> save()
                    is FfiStep.AbortAttempt -> attempts.remove(step.attempt)?.cancel()
                    is FfiStep.AbortCall -> calls[step.call.toInt()]?.signal?.cancel()
                    is FfiStep.Wait -> Unit
                    is FfiStep.Done -> return finish(step)
                }
            }
            mailbox.awaitNews()
        }
    }

    private fun advance(runner: Runner): List<FfiEvent> {
        val progress = runner.advance(mailbox)
        progress.refusals.forEach { toolErrors[it.callId] = ToolturnException(it.code, it.reason) }
        progress.waitMs?.let { alarm.set(it.saturated()) }
        steps += progress.steps
        return progress.events
    }

    private fun finish(done: FfiStep.Done): RunResult =
        RunResult(done.result, conversation, toolErrors.toMap()).also { parent?.conversation?.charge(it.usage) }

    private fun send(step: FfiStep.Send) {
        val attempt = step.attempt
        val request = Request(step.target, step.headers.lift(), machine.requestBody(attempt, step.length) ?: return)
        val job =
            scope.launch {
                try {
                    agent.transport.send(request).use { response ->
                        mailbox.post(FfiInput.Begin(attempt, response.status.toStatus(), response.headers.lower()))
                        response.body.collect { mailbox.post(attempt, it) }
                    }
                    mailbox.post(FfiInput.End(attempt))
                } catch (error: Throwable) {
                    mailbox.post(FfiInput.Fail(attempt, error.reason))
                }
            }
        attempts[attempt] = job
        job.invokeOnCompletion { attempts.remove(attempt) }
    }

    private fun start(call: Call) {
        val handle = call.handle.toUInt()
        if (isLeaving) return mailbox.post(FfiInput.Aborted(handle))
        val run = agent.toolFor(call)?.run ?: { throw ToolError("The tool ${call.name} has no handler here.") }
        val report = { error: Throwable -> FfiInput.Answer(handle, ToolResult(error.reason, isError = true).lower()) }
        spawn(call, ifAborted = FfiInput.Aborted(handle), ifFailed = report) {
            when (val output = run()) {
                Deferred -> FfiInput.DeferCall(handle)
                else -> FfiInput.Answer(handle, ToolResult.of(output).lower())
            }
        }
    }

    private fun review(call: Call) {
        val handle = call.handle.toUInt()
        val held = FfiInput.Hold(handle)
        val isNeeded = agent.toolFor(call)?.needsApproval ?: { true }
        spawn(call, ifAborted = held, ifFailed = { held }) { if (isNeeded()) held else FfiInput.Approve(handle) }
    }

    private fun spawn(
        call: Call,
        ifAborted: FfiInput,
        ifFailed: (Throwable) -> FfiInput,
        work: suspend ToolContext.() -> FfiInput,
    ) {
        val tool = ToolContext(call, context, conversation)
        var outcome = ifAborted
        calls[call.handle] = tool
        val job =
            scope.launch {
                try {
                    outcome = tool.work()
                } catch (error: Throwable) {
                    if (tool.isCancelled) return@launch
                    toolErrors[call.id] = error
                    outcome = ifFailed(error)
                }
            }
        tool.signal.invokeOnCompletion { job.cancel() }
        job.invokeOnCompletion {
            calls.remove(call.handle, tool)
            mailbox.post(outcome)
        }
    }

    /** In a coroutine of its own, so that a cancelled run saves too, and can give up on a store that hangs. */
    private fun save() {
        scope.launch {
            val saved = runCatching { checkpoint?.invoke(conversation) }
            if (isActive) saveError = saved.exceptionOrNull()
            mailbox.post(if (saved.isSuccess) FfiInput.Saved else FfiInput.SaveFailed)
        }
    }
}
