internal import ToolturnBindings

/// A call of a tool.
public struct Call: Sendable, Hashable, Identifiable, Encodable {
    /// Tells calls apart within a conversation.
    public struct Handle: Sendable, Hashable, Encodable {
        let number: UInt32

        public func encode(to encoder: any Encoder) throws { try number.encode(to: encoder) }
    }

    public let handle: Handle
    /// Its id on the wire, unique in the history.
    public let id: String
    /// The tool's name, or the member's within its toolset.
    public let name: String
    public let toolset: String?
    /// Exactly what the model wrote.
    public let input: RawJSON
    public let state: CallState

    init(_ call: FfiCall) {
        handle = Handle(number: call.handle)
        (id, name, toolset) = (call.id, call.name, call.toolset)
        (input, state) = (RawJSON(trusted: call.input), CallState(rawValue: call.state))
    }
}

/// A call that ran, or may have, in the part of a conversation that `rewind` removed.
public struct Forgotten: Sendable, Hashable, Encodable {
    public let id: String
    public let name: String
    public let input: RawJSON
}
