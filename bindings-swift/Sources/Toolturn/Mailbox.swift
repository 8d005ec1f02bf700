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
