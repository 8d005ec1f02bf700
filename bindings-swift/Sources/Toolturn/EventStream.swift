/// The events of a run. Each loop over it is a run of its own, which leaving the loop cancels.
public struct EventStream: AsyncSequence, Sendable {
    let agent: Agent
    let prompt: [Content]?
    let conversation: Conversation?
    let hooks: Run.Hooks

    public func makeAsyncIterator() -> Iterator {
        let (events, sink) = AsyncThrowingStream<Event, any Error>.makeStream()
        let earlier = conversation?.closing.with { $0 }
        let task = Task {
            await earlier?.value
            var hooks = hooks
            hooks.onEvent = { sink.yield($0) }
            do {
                let conversation = try conversation ?? agent.conversation()
                _ = try await Run(agent: agent, conversation: conversation, hooks: hooks)
                    .perform(prompt)
                sink.finish()
            } catch {
                sink.finish(throwing: error)
            }
        }
        return Iterator(
            events: events.makeAsyncIterator(), lease: Lease(task: task, conversation: conversation)
        )
    }

    public struct Iterator: AsyncIteratorProtocol {
        fileprivate var events: AsyncThrowingStream<Event, any Error>.Iterator
        fileprivate let lease: Lease

        public mutating func next() async throws -> Event? {
            if !Task.isCancelled, let event = try await events.next() { return event }
            // A cancelled stream just ends, which would look like a finished run.
            lease.task.cancel()
            await lease.task.value
            try Task.checkCancellation()
            return nil
        }
    }

    /// Cancels the run when the iterator goes away.
    fileprivate final class Lease: Sendable {
        let task: Task<Void, Never>
        private let conversation: Conversation?

        init(task: Task<Void, Never>, conversation: Conversation?) {
            (self.task, self.conversation) = (task, conversation)
        }

        deinit {
            task.cancel()
            conversation?.closing.with { $0 = task }
        }
    }
}
