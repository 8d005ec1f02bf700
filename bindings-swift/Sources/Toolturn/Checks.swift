internal import ToolturnBindings

/// A rule that a history breaks.
public struct Problem: Sendable, Hashable, Codable {
    public let rule: String
    /// Such as `messages.3.content.0`.
    public let path: String
    public let message: String
    public let mend: String
}

/// A history that can be sent, and what that took.
public struct Repaired: Sendable, Hashable {
    public struct Change: Sendable, Hashable, Codable {
        public let rule: String
        public let path: String
        public let message: String
    }

    public let messages: RawJSON
    public let changes: [Change]
    /// What only the caller can mend.
    public let remaining: [Problem]
}

/// One thing to change in a list of tools.
public struct Advice: Sendable, Hashable, Codable {
    public let code: String
    public let tool: String?
    public let message: String
}

/// Lists the rules that a list of messages or a request body breaks.
public func check(_ messages: RawJSON) throws -> [Problem] {
    decodeCore(try core { try checkMessages(messages: messages.text) })
}

/// Makes the smallest change after which the messages can be sent.
public func repair(_ messages: RawJSON) throws -> Repaired {
    let repaired = try core { try repairMessages(messages: messages.text) }
    return Repaired(
        messages: RawJSON(trusted: repaired.messages), changes: decodeCore(repaired.changesJson),
        remaining: decodeCore(repaired.remainingJson))
}

/// Reviews tools for what the API would refuse, and for what makes a model choose badly.
public func lint(_ tools: [Tool]) throws -> [Advice] {
    decodeCore(try core { try lintTools(tools: JSON.array(tools.map(\.definition)).text) })
}
