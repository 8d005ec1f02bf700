import Foundation
internal import ToolturnBindings

/// A history and the state of its run. Every method is safe from any thread, during a run too.
public final class Conversation: Sendable {
    let machine: Machine
    /// That of the run under way, which must look again after every change.
    let mailbox = Locked<Mailbox?>(nil)
    /// A run whose stream was dropped, and which the next run waits for.
    let closing = Locked<Task<Void, Never>?>(nil)

    init(_ machine: Machine) {
        self.machine = machine
    }

    /// A conversation for a host that keeps its own loop, empty or from existing `messages`. With
    /// an agent, use ``Agent/conversation(messages:)``.
    public convenience init(options: [Option], messages: RawJSON? = nil) throws {
        self.init(
            try core { try Machine(options: options.json, snapshot: nil, messages: messages?.text) }
        )
    }

    /// A conversation from a snapshot that any language made.
    public static func restore(_ snapshot: Data, options: [Option]) throws -> Conversation {
        Conversation(
            try core { try Machine(options: options.json, snapshot: snapshot, messages: nil) })
    }

    /// Adds a user message, and returns its mark for ``rewind(to:)``. During a run it is queued.
    /// With `interrupt`, calls that have not started are closed.
    @discardableResult
    public func say(_ content: [Content], interrupt: Bool = false) throws -> Int {
        Int(try change { try $0.say(body: content.lowered, interrupt: interrupt) })
    }

    @discardableResult
    public func say(_ text: String, interrupt: Bool = false) throws -> Int {
        try say([.text(text)], interrupt: interrupt)
    }

    /// Gives a call its result: a `String`, any `Encodable` value or a ``ToolResult``.
    public func answer(_ call: Call, with output: any Encodable) throws {
        try accept(.answer(call: call.handle.number, output: ToolResult(of: output).lowered))
    }

    public func approve(_ call: Call) throws {
        try accept(.approve(call: call.handle.number))
    }

    /// Refuses a call, and tells the model why.
    public func deny(_ call: Call, reason: String = "") throws {
        try accept(.deny(call: call.handle.number, reason: reason))
    }

    /// Stops the run now, keeping finished results.
    public func cancel() {
        tell(.cancel)
    }

    /// Changes options, from the next request on.
    public func configure(_ changes: [Option]) throws {
        try accept(.configure(changes: changes.json))
    }

    /// Keeps the latest `keep` user messages and what follows them. Returns whether anything went.
    @discardableResult
    public func trim(keep: Int, summary: String? = nil) throws -> Bool {
        try change { try $0.trim(keep: unsigned(keep, "keep"), summary: summary) }
    }

    /// Has the server summarise the history before the next request. Needs the `compaction` option.
    public func compact(instructions: String = "") throws {
        try accept(.compact(instructions: instructions))
    }

    /// Removes the user message with this mark and all that follows it. Returns the calls in that
    /// part that ran, or may have: their effects are not undone.
    @discardableResult
    public func rewind(to mark: Int) throws -> [Forgotten] {
        try change { try $0.rewind(mark: unsigned(mark, "mark")) }.map {
            Forgotten(id: $0.id, name: $0.name, input: RawJSON(trusted: $0.input))
        }
    }

    /// Gives the call with this id another result, as when the provider rejects the first.
    public func replaceResult(of id: String, with output: any Encodable) throws {
        try accept(.replaceResult(id: id, output: ToolResult(of: output).lowered))
    }

    /// Counts spending from elsewhere against this run.
    public func charge(_ usage: Usage) {
        tell(.charge(usage: usage.lowered))
    }

    /// The call of the latest reply that has this id.
    public func findCall(id: String) throws -> Call {
        Call(try core { try machine.findCall(id: id) })
    }

    /// The calls that have no result.
    public var pending: [Call] { machine.pending().map(Call.init) }
    /// How the latest run ended, unless one is under way or none has begun.
    public var result: RunResult? { machine.result().map { RunResult($0, of: self) } }
    /// What the whole conversation has used.
    public var usage: Usage { Usage(machine.usage()) }
    /// The size of the model's context after its latest reply.
    public var contextTokens: Int { Int(clamping: machine.contextTokens()) }
    /// Grows with every change worth saving.
    public var revision: Int { Int(clamping: machine.revision()) }

    /// The history, as a JSON array in the dialect's own form.
    public func messages() -> RawJSON { RawJSON(trusted: machine.messages()) }

    /// Everything needed to go on later, in any language. It holds no credentials.
    public func snapshot() -> Data { machine.snapshot() }

    func change<Value>(_ body: (Machine) throws -> Value) throws -> Value {
        defer { mailbox.with { $0 }?.wake() }
        return try core { try body(machine) }
    }

    func accept(_ input: FfiInput) throws {
        try change { try $0.accept(input: input) }
    }

    /// For an input that the core never refuses.
    func tell(_ input: FfiInput) {
        infallible { try accept(input) }
    }
}
