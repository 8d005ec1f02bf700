import Foundation
internal import ToolturnBindings

/// Every error of this library. But for `stopped`, nothing has changed, and the message names the
/// cause and the mend.
public enum ToolturnError: Error, Sendable {
    /// The run ended without an answer. Its conversation can go on.
    case stopped(RunResult)
    case badOption(String)
    case badContent(String)
    case badHistory(String)
    case badSnapshot(String)
    case newerSnapshot(String)
    case outOfSpace(String)
    case unknownCall(String)
    case alreadyAnswered(String)
    case unknownMark(String)
    case wrongOrder(String)
    case busy(String)
    case needsMessage(String)
    case other(code: String, message: String)

    init(code: String, message: String) {
        let known: [(String) -> Self] = [
            Self.badOption, Self.badContent, Self.badHistory, Self.badSnapshot, Self.newerSnapshot,
            Self.outOfSpace, Self.unknownCall, Self.alreadyAnswered, Self.unknownMark,
            Self.wrongOrder, Self.busy, Self.needsMessage,
        ]
        let match = known.map { $0(message) }.first { $0.code == code }
        self = match ?? .other(code: code, message: message)
    }

    /// The stable code, the same in every language.
    public var code: String { parts.code }

    private var parts: (code: String, message: String) {
        switch self {
        case .stopped(let result): ("stopped", result.description)
        case .badOption(let message): ("bad_option", message)
        case .badContent(let message): ("bad_content", message)
        case .badHistory(let message): ("bad_history", message)
        case .badSnapshot(let message): ("bad_snapshot", message)
        case .newerSnapshot(let message): ("newer_snapshot", message)
        case .outOfSpace(let message): ("out_of_space", message)
        case .unknownCall(let message): ("unknown_call", message)
        case .alreadyAnswered(let message): ("already_answered", message)
        case .unknownMark(let message): ("unknown_mark", message)
        case .wrongOrder(let message): ("wrong_order", message)
        case .busy(let message): ("busy", message)
        case .needsMessage(let message): ("needs_message", message)
        case .other(let code, let message): (code, message)
        }
    }
}

extension ToolturnError: LocalizedError, CustomStringConvertible {
    public var description: String { parts.message }
    public var errorDescription: String? { description }
}

/// What a tool throws to tell the model what to do differently.
public struct ToolError: LocalizedError, CustomStringConvertible, Sendable, Hashable {
    public let description: String

    public init(_ message: String) {
        description = message
    }

    public var errorDescription: String? { description }
}

/// Calls into the core, and gives its errors their public type.
func core<Value>(_ body: () throws -> Value) throws -> Value {
    do {
        return try body()
    } catch FfiError.Refused(let code, let reason) {
        throw ToolturnError(code: code, message: reason)
    }
}

/// An error's message, without the `userInfo` that Foundation's errors print, which can hold URLs.
func message(of error: any Error) -> String {
    switch error {
    case let error as any LocalizedError: error.errorDescription ?? String(describing: error)
    case is any CustomNSError: error.localizedDescription
    case _ where type(of: error) is NSError.Type: error.localizedDescription
    default: String(describing: error)
    }
}

/// A count or a time for the core, which takes no negative ones.
func unsigned<Number: UnsignedInteger>(_ value: Int, _ name: String) throws -> Number {
    guard let number = Number(exactly: value) else {
        throw ToolturnError.badOption("`\(name)` is out of range: \(value)")
    }
    return number
}
