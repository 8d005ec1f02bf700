/// What a tool can know about its call. None of it is in a schema or a snapshot.
public struct ToolContext: Sendable {
    public let call: Call
    /// What was passed to `run(context:)`.
    public let context: (any Sendable)?
    let conversation: Conversation
    let signal = CancelSignal()

    /// The call's id: the same after a restore, so a good idempotency key.
    public var callId: String { call.id }

    /// Whether the call was aborted. Its task is cancelled too, so most tools need not look.
    public var isCancelled: Bool { signal.isRaised }

    func input<Input: Decodable>() throws -> Input {
        do {
            return try call.input.decode()
        } catch let error as DecodingError {
            throw ToolError("The tool did not run, since it cannot read its input: \(why(error))")
        }
    }

    private func why(_ error: DecodingError) -> String {
        switch error {
        case .keyNotFound(_, let place), .typeMismatch(_, let place), .valueNotFound(_, let place),
            .dataCorrupted(let place):
            let path = place.codingPath.map { $0.intValue.map(String.init) ?? $0.stringValue }
            return "at /\(path.joined(separator: "/")): \(place.debugDescription)"
        @unknown default:
            return String(describing: error)
        }
    }
}
