import Foundation
internal import ToolturnBindings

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

/// The methods for a host that keeps its own loop. An ``Agent`` needs none of them.
extension Conversation {
    /// Says what to do next. `nowMs` is any clock that never runs backwards.
    public func poll(nowMs: Int) -> Step {
        switch machine.poll(nowMs: UInt64(clamping: nowMs)) {
        case .send(let attempt, let path, let headers, let length):
            // Another thread may have ended the attempt since.
            guard let body = requestBody(attempt, length) else { return poll(nowMs: nowMs) }
            return .send(Attempt(handle: attempt), path: path, headers: .init(headers), body: body)
        case .call(let call): return .call(Call(call))
        case .review(let call): return .review(Call(call))
        case .checkpoint: return .checkpoint
        case .abortAttempt(let attempt): return .abortAttempt(Attempt(handle: attempt))
        case .abortCall(let call): return .abortCall(Call.Handle(number: call))
        case .wait(let until): return .wait(untilMs: until.map(Int.init(clamping:)))
        case .done(let result): return .done(RunResult(result, of: self))
        }
    }

    /// The events since this was last called.
    public func takeEvents() -> [Event] {
        machine.takeEvents().map(Event.init)
    }

    public func begin(_ attempt: Attempt, status: Int, headers: [String: String]) throws {
        try change {
            try $0.begin(
                attempt: attempt.handle, status: unsigned(status, "status"),
                headers: headers.lowered)
        }
    }

    /// Takes a chunk of the response, and says whether the attempt wants more.
    @discardableResult
    public func feed(_ attempt: Attempt, _ bytes: Data) throws -> Bool {
        try change { try $0.feed(attempt: attempt.handle, bytes: bytes) }
    }

    /// Takes the JSON of one event, from a client that has already done the framing.
    public func feedEvent(_ attempt: Attempt, json: String) {
        machine.feedEvent(attempt: attempt.handle, json: json)
    }

    public func end(_ attempt: Attempt) throws {
        try change { try $0.end(attempt: attempt.handle) }
    }

    /// The request could not be sent, or the response broke off.
    public func fail(_ attempt: Attempt, reason: String) {
        machine.fail(attempt: attempt.handle, reason: reason)
    }

    /// Keeps a call from running until it is approved or denied.
    public func hold(_ call: Call) throws {
        try change { try $0.hold(call: call.handle.number) }
    }

    /// Says that a call's result will come later, from elsewhere.
    public func deferCall(_ call: Call) throws {
        try change { try $0.deferCall(call: call.handle.number) }
    }

    /// Says that a call has stopped with no result.
    public func aborted(_ call: Call) throws {
        try change { try $0.aborted(call: call.handle.number) }
    }

    /// Goes on after a stop, with a fresh allowance.
    public func resume() throws {
        try change { try $0.resume() }
    }

    /// Gives up on the calls that were running when the snapshot was taken.
    public func recover() { machine.recover() }

    public func setCheckpoints(_ on: Bool) { machine.setCheckpoints(on: on) }

    public func saved() throws {
        try change { try $0.saved() }
    }

    /// Seeds the jitter of the pauses between retries.
    public func seed(_ seed: UInt32) { machine.seed(seed: seed) }

    func requestBody(_ attempt: UInt32, _ length: UInt32) -> Data? {
        var body = Data(count: Int(length))
        let copied = readRequest(machine: machine, attempt: attempt, offset: 0, piece: &body)
        return copied == length ? body : nil
    }
}

extension [String: String] {
    init(_ headers: [FfiHeader]) {
        self.init(headers.map { ($0.name, $0.value) }) { "\($0),\($1)" }
    }

    var lowered: [FfiHeader] { map { FfiHeader(name: $0, value: $1) } }
}
