import Foundation
internal import ToolturnBindings

/// One run: it moves bytes, runs tools and sleeps, as the core tells it.
final class Run {
    struct Hooks: Sendable {
        var context: (any Sendable)?
        var parent: ToolContext?
        var checkpoint: Agent.Checkpoint?
        var onEvent: Agent.Listener?
    }

    private let agent: Agent
    private let conversation: Conversation
    private let hooks: Hooks
    private let mailbox = Mailbox()
    private lazy var alarm = Alarm(waking: mailbox)
    private let toolErrors = Locked<[String: any Error]>([:])
    private var attempts: [UInt32: Task<Void, Never>] = [:]
    /// The tools and approval functions that have not returned.
    private let calls = Locked<[UInt32: CancelSignal]>([:])
    private var saving: Task<Void, Never>?
    private let saveError = Locked<(any Error)?>(nil)

    init(agent: Agent, conversation: Conversation, hooks: Hooks) {
        (self.agent, self.conversation, self.hooks) = (agent, conversation, hooks)
    }

    func perform(_ prompt: [Content]?) async throws -> RunResult {
        try Task.checkCancellation()
        let runner = try core {
            try Runner(
                machine: conversation.machine, setup: agent.setup, prompt: prompt?.lowered,
                events: hooks.onEvent != nil,
                checkpoints: hooks.checkpoint != nil)
        }
        conversation.mailbox.with { $0 = mailbox }
        let cancel: @Sendable () -> Void = { [mailbox] in mailbox.post(.cancel) }
        hooks.parent?.signal.onRaise(cancel)
        var result = await withTaskCancellationHandler(
            operation: { await drive(runner) }, onCancel: cancel)
        release(runner)

        result.toolErrors = toolErrors.with { $0 }
        hooks.parent?.conversation.charge(result.usage)
        await hooks.onEvent?(.done(result))
        if let error = saveError.with({ $0 }) { throw error }
        if result.isReturned { return result }
        try Task.checkCancellation()
        throw ToolturnError.stopped(result)
    }

    private func drive(_ runner: Runner) async -> RunResult {
        while true {
            let batch = mailbox.take()
            let progress = runner.advance(inputs: batch.inputs, bytes: batch.bytes)
            for refusal in progress.refusals {
                let error = ToolturnError(code: refusal.code, message: refusal.reason)
                toolErrors.with { $0[refusal.callId] = error }
            }
            if let delay = progress.waitMs { alarm.ring(withinMs: delay) }
            for event in progress.events { await hooks.onEvent?(Event(event)) }
            for step in progress.steps {
                switch step {
                case .send(let attempt, let url, let headers, let length):
                    send(attempt, to: url, headers: headers, length: length)
                case .call(let call): start(Call(call))
                case .review(let call): review(Call(call))
                case .checkpoint: save()
                case .abortAttempt(let attempt): attempts.removeValue(forKey: attempt)?.cancel()
                case .abortCall(let call): calls.with { $0[call] }?.raise()
                case .wait: break
                case .done(let result): return RunResult(result, of: conversation)
                }
            }
            await mailbox.wait()
        }
    }

    private func release(_ runner: Runner) {
        saving?.cancel()
        for attempt in attempts.values { attempt.cancel() }
        for signal in calls.with({ $0.values }) { signal.raise() }
        conversation.mailbox.with { $0 = nil }
        runner.end()
    }

    private func send(_ attempt: UInt32, to url: String, headers: [FfiHeader], length: UInt32) {
        guard let body = conversation.requestBody(attempt, length) else { return }
        let headers = [String: String](headers)
        attempts[attempt] = Task { [mailbox, transport = agent.transport] in
            do {
                guard let url = URL(string: url) else { throw URLError(.badURL) }
                let response = try await transport.send(
                    Request(url: url, headers: headers, body: body))
                mailbox.post(
                    .begin(
                        attempt: attempt, status: UInt16(clamping: response.status),
                        headers: response.headers.lowered))
                for try await chunk in response.body { mailbox.post(chunk, of: attempt) }
                mailbox.post(.end(attempt: attempt))
            } catch {
                mailbox.post(.fail(attempt: attempt, reason: message(of: error)))
            }
        }
    }

    private func start(_ call: Call) {
        let run = agent.tool(for: call)?.run
        let number = call.handle.number
        spawn(call) { context in
            guard let run else { throw ToolError("The tool \(call.name) has no handler here.") }
            let output = try await run(context)
            if output is Deferred { return .deferCall(call: number) }
            return .answer(call: number, output: try ToolResult(of: output).lowered)
        } onError: { error, context in
            if context.isCancelled { return .aborted(call: number) }
            let failure = ToolResult(content: [.text(message(of: error))], isError: true)
            return .answer(call: number, output: failure.lowered)
        }
    }

    private func review(_ call: Call) {
        let isNeeded = agent.tool(for: call)?.needsApproval
        let number = call.handle.number
        spawn(call) { context in
            try await isNeeded?(context) ?? true ? .hold(call: number) : .approve(call: number)
        } onError: { _, _ in
            .hold(call: number)
        }
    }

    /// The task is unstructured so that a tool which ignores its abort cannot hold up the run past
    /// the grace period.
    private func spawn(
        _ call: Call, work: @escaping Tool.Handler<FfiInput>,
        onError: @escaping @Sendable (any Error, ToolContext) -> FfiInput
    ) {
        let context = ToolContext(call: call, context: hooks.context, conversation: conversation)
        let number = call.handle.number
        calls.with { $0[number] = context.signal }
        let task = Task { [mailbox, calls, toolErrors] in
            let input: FfiInput
            do {
                input = try await work(context)
            } catch {
                if !context.isCancelled { toolErrors.with { $0[call.id] = error } }
                input = onError(error, context)
            }
            calls.with { if $0[number] === context.signal { $0[number] = nil } }
            mailbox.post(input)
        }
        context.signal.onRaise { task.cancel() }
    }

    /// In a task of its own, so that a cancelled run saves too, and can give up on a store that
    /// hangs.
    private func save() {
        saving = Task { [hooks, conversation, mailbox, saveError] in
            do {
                try await hooks.checkpoint?(conversation)
                mailbox.post(.saved)
            } catch {
                if !Task.isCancelled { saveError.with { $0 = error } }
                mailbox.post(.saveFailed)
            }
        }
    }
}
