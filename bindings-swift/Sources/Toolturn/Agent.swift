import Foundation
internal import ToolturnBindings

/// Options, tools and a transport. It is immutable, so share one between tasks.
public struct Agent: Sendable, CustomStringConvertible {
    public typealias Checkpoint = @Sendable (Conversation) async throws -> Void
    public typealias Listener = @Sendable (Event) async -> Void

    public let model: String
    let setup: Setup
    let transport: any Transport
    private let tools: [String: Tool]

    /// - Parameters:
    ///   - baseURL: The provider's by default. In an app, your own backend.
    ///   - apiKey: From the environment by default, unless there is a `transport`. An empty one
    ///     sends none.
    ///   - headers: Added to every request, such as your backend's `Authorization`.
    public init(
        model: String, system: String? = nil, tools: [Tool] = [], options: [Option] = [],
        baseURL: String? = nil, apiKey: String? = nil, headers: [String: String] = [:],
        transport: (any Transport)? = nil
    ) throws {
        let tools = tools + options.flatMap(\.tools)
        let named = [.model(model), .tools(tools), system.map(Option.system)].compactMap { $0 }
        setup = try core {
            try Setup(
                options: (options + named).json, baseUrl: baseURL,
                apiKey: apiKey ?? (transport == nil ? nil : ""), headers: headers.lowered)
        }
        self.model = model
        self.transport = transport ?? URLSessionTransport.shared
        self.tools = Dictionary(tools.compactMap { tool in tool.name.map { ($0, tool) } }) { $1 }
    }

    /// An empty conversation, or one from an existing history.
    public func conversation(messages: RawJSON? = nil) throws -> Conversation {
        Conversation(
            try core { try Machine.ofAgent(setup: setup, snapshot: nil, messages: messages?.text) })
    }

    /// A conversation from a snapshot that any language made, under this agent's policy.
    public func restore(_ snapshot: Data) throws -> Conversation {
        Conversation(
            try core { try Machine.ofAgent(setup: setup, snapshot: snapshot, messages: nil) })
    }

    /// Runs until the model has answered, or a call needs approval or a result. With no prompt, it
    /// resumes `conversation`.
    ///
    /// - Parameters:
    ///   - context: Reaches tools as ``ToolContext/context``.
    ///   - parent: The call that this run serves, which it is charged to and cancelled with.
    ///   - checkpoint: Saves the conversation. The run waits for it, and if it throws, no tool
    ///     starts and the run throws that error.
    /// - Throws: ``ToolturnError/stopped(_:)`` for any other stop, or `CancellationError` once a
    ///   cancelled task's tools have stopped.
    @discardableResult
    public func run(
        _ prompt: [Content]? = nil, conversation: Conversation? = nil,
        context: (any Sendable)? = nil, parent: ToolContext? = nil, checkpoint: Checkpoint? = nil,
        onEvent: Listener? = nil
    ) async throws -> RunResult {
        await conversation?.closing.with { $0 }?.value
        let hooks = Run.Hooks(
            context: context, parent: parent, checkpoint: checkpoint, onEvent: onEvent)
        let run = Run(
            agent: self, conversation: try conversation ?? self.conversation(), hooks: hooks)
        return try await run.perform(prompt)
    }

    @discardableResult
    public func run(
        _ prompt: String, conversation: Conversation? = nil, context: (any Sendable)? = nil,
        parent: ToolContext? = nil, checkpoint: Checkpoint? = nil, onEvent: Listener? = nil
    ) async throws -> RunResult {
        try await run(
            [.text(prompt)], conversation: conversation, context: context, parent: parent,
            checkpoint: checkpoint, onEvent: onEvent)
    }

    /// The events of a run, which starts with the loop over them and is cancelled if that ends
    /// early. After the last, `done`, the loop throws whatever `run` would.
    public func stream(
        _ prompt: [Content]? = nil, conversation: Conversation? = nil,
        context: (any Sendable)? = nil, parent: ToolContext? = nil, checkpoint: Checkpoint? = nil
    ) -> EventStream {
        let hooks = Run.Hooks(context: context, parent: parent, checkpoint: checkpoint)
        return EventStream(agent: self, prompt: prompt, conversation: conversation, hooks: hooks)
    }

    public func stream(
        _ prompt: String, conversation: Conversation? = nil, context: (any Sendable)? = nil,
        parent: ToolContext? = nil, checkpoint: Checkpoint? = nil
    ) -> EventStream {
        stream(
            [.text(prompt)], conversation: conversation, context: context, parent: parent,
            checkpoint: checkpoint)
    }

    public var description: String { "Agent(\(model))" }

    func tool(for call: Call) -> Tool? {
        tools[call.toolset ?? call.name]
    }
}
