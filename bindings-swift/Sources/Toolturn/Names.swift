/// A name from an open set: the same string in every language, and newer releases may add more.
public protocol Name: RawRepresentable<String>, Hashable, Sendable, Codable,
    ExpressibleByStringLiteral, CustomStringConvertible
{
    init(rawValue: String)
}

extension Name {
    public init(stringLiteral name: String) { self.init(rawValue: name) }
    public var description: String { rawValue }
}

/// Why a run ended.
public struct Stop: Name {
    public let rawValue: String
    public init(rawValue: String) { self.rawValue = rawValue }

    public static let endTurn: Stop = "end_turn"
    public static let stopSequence: Stop = "stop_sequence"
    public static let needsApproval: Stop = "needs_approval"
    public static let needsResults: Stop = "needs_results"
    public static let maxTurns: Stop = "max_turns"
    public static let repeatedCalls: Stop = "repeated_calls"
    public static let tokenBudget: Stop = "token_budget"
    public static let costBudget: Stop = "cost_budget"
    public static let deadline: Stop = "deadline"
    public static let maxTokens: Stop = "max_tokens"
    public static let contextWindow: Stop = "context_window"
    public static let refusal: Stop = "refusal"
    public static let cancelled: Stop = "cancelled"
    public static let outOfSpace: Stop = "out_of_space"
    public static let error: Stop = "error"
    public static let other: Stop = "other"
}

/// How a call ended.
public struct Outcome: Name {
    public let rawValue: String
    public init(rawValue: String) { self.rawValue = rawValue }

    public static let ok: Outcome = "ok"
    public static let error: Outcome = "error"
    public static let running: Outcome = "running"
    public static let rejected: Outcome = "rejected"
    public static let denied: Outcome = "denied"
    public static let notRun: Outcome = "not_run"
    public static let timedOut: Outcome = "timed_out"
    public static let interrupted: Outcome = "interrupted"
}

/// Where a call stands.
public struct CallState: Name {
    public let rawValue: String
    public init(rawValue: String) { self.rawValue = rawValue }

    public static let waiting: CallState = "waiting"
    public static let held: CallState = "held"
    public static let running: CallState = "running"
    public static let deferred: CallState = "deferred"
    /// It was started before the snapshot was taken, and has no result.
    public static let lost: CallState = "lost"
    public static let settled: CallState = "settled"
}
