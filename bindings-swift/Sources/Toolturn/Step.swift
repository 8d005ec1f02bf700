import Foundation

/// One sending of a request.
public struct Attempt: Sendable, Hashable {
    let handle: UInt32
}

/// What a host that keeps its own loop does next.
public enum Step: Sendable {
    /// POST the body to the base URL and `path`, with credentials. Hand the response to `begin`,
    /// `feed` and `end`, or report `fail`.
    case send(Attempt, path: String, headers: [String: String], body: Data)
    /// Run the tool, then `answer` or `deferCall`.
    case call(Call)
    /// Decide on this call: `approve`, `deny` or `hold`.
    case review(Call)
    /// Store a snapshot, then say `saved`.
    case checkpoint
    case abortAttempt(Attempt)
    /// Stop the tool, then say `answer` or `aborted`.
    case abortCall(Call.Handle)
    /// Wait for input, but no longer than until this time.
    case wait(untilMs: Int?)
    case done(RunResult)
}
