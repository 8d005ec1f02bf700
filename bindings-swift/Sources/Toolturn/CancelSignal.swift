/// Raised once, when a call is aborted.
final class CancelSignal: Sendable {
    /// `nil` once raised.
    private let handlers = Locked<[@Sendable () -> Void]?>([])

    var isRaised: Bool { handlers.with { $0 == nil } }

    func onRaise(_ handler: @escaping @Sendable () -> Void) {
        if handlers.with({ $0?.append(handler) == nil }) { handler() }
    }

    func raise() {
        for handler in handlers.with({ $0.take() }) ?? [] { handler() }
    }
}
