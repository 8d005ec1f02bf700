import Foundation
internal import ToolturnBindings

/// Gathers what happens while the runner is busy, so that it all reaches the core in one call.
final class Mailbox: Sendable {
    struct Batch {
        var inputs: [FfiInput] = []
        /// The bytes of the `feed` inputs, in order.
        var bytes = Data()
    }

    private struct State {
        var batch = Batch()
        var hasNews = false
        var waiter: CheckedContinuation<Void, Never>?
    }

    private let state = Locked(State())

    func wake() {
        deliver { _ in }
    }

    func post(_ input: FfiInput) {
        deliver { $0.inputs.append(input) }
    }

    func post(_ chunk: Data, of attempt: UInt32) {
        deliver { batch in
            var length = UInt32(chunk.count)
            if case .feed(attempt, let earlier) = batch.inputs.last {
                batch.inputs.removeLast()
                length += earlier
            }
            batch.inputs.append(.feed(attempt: attempt, length: length))
            batch.bytes.append(chunk)
        }
    }

    func take() -> Batch {
        // With `defer` in place of a swap, Swift 6.0's optimiser frees the batch before its copy.
        var taken = State()
        state.with { swap(&$0, &taken) }
        return taken.batch
    }

    /// Returns once there is news. Cancellation comes as news too, so it does not end the wait.
    func wait() async {
        await withCheckedContinuation { continuation in
            let hasNews = state.with { state in
                if !state.hasNews { state.waiter = continuation }
                return state.hasNews
            }
            if hasNews { continuation.resume() }
        }
    }

    private func deliver(_ add: (inout Batch) -> Void) {
        let waiter = state.with { state in
            add(&state.batch)
            state.hasNews = true
            return state.waiter.take()
        }
        waiter?.resume()
    }
}

/// Wakes a mailbox by a deadline. An early wake is harmless, so a deadline that only moves later,
/// as the idle timeout does with each chunk, costs no new timer.
final class Alarm {
    private let timer = DispatchSource.makeTimerSource()
    private var due = DispatchTime.distantFuture

    init(waking mailbox: Mailbox) {
        timer.setEventHandler { mailbox.wake() }
        timer.activate()
    }

    deinit {
        timer.cancel()
    }

    func ring(withinMs delay: UInt64) {
        let now = DispatchTime.now()
        let wanted = now + .milliseconds(Int(min(delay, UInt64(Int32.max))))
        guard wanted < due || due <= now else { return }
        due = wanted
        timer.schedule(deadline: due)
    }
}
