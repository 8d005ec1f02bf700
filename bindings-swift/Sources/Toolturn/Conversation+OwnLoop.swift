import Foundation
internal import ToolturnBindings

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
        try accept(
            .begin(
                attempt: attempt.handle, status: unsigned(status, "status"),
                headers: headers.lowered))
    }

    /// Takes a chunk of the response, and says whether the attempt wants more.
    @discardableResult
    public func feed(_ attempt: Attempt, _ bytes: Data) throws -> Bool {
        try change { try $0.feed(attempt: attempt.handle, bytes: bytes) }
    }

    /// Takes the JSON of one event, from a client that has already done the framing.
    public func feedEvent(_ attempt: Attempt, json: String) {
        tell(.feedEvent(attempt: attempt.handle, json: json))
    }

    public func end(_ attempt: Attempt) throws {
        try accept(.end(attempt: attempt.handle))
    }

    /// The request could not be sent, or the response broke off.
    public func fail(_ attempt: Attempt, reason: String) {
        tell(.fail(attempt: attempt.handle, reason: reason))
    }

    /// Keeps a call from running until it is approved or denied.
    public func hold(_ call: Call) throws {
        try accept(.hold(call: call.handle.number))
    }

    /// Says that a call's result will come later, from elsewhere.
    public func deferCall(_ call: Call) throws {
        try accept(.deferCall(call: call.handle.number))
    }

    /// Says that a call has stopped with no result.
    public func aborted(_ call: Call) throws {
        try accept(.aborted(call: call.handle.number))
    }

    /// Goes on after a stop, with a fresh allowance.
    public func resume() throws {
        try accept(.resume)
    }

    /// Gives up on the calls that were running when the snapshot was taken.
    public func recover() { tell(.recover) }

    public func setCheckpoints(_ on: Bool) { tell(.setCheckpoints(on: on)) }

    public func saved() throws {
        try accept(.saved)
    }

    /// Seeds the jitter of the pauses between retries.
    public func seed(_ seed: UInt32) { tell(.seed(seed: seed)) }

    func requestBody(_ attempt: UInt32, _ length: UInt32) -> Data? {
        var body = Data(count: Int(length))
        let copied = readRequest(machine: machine, attempt: attempt, offset: 0, piece: &body)
        return copied == length ? body : nil
    }
}
