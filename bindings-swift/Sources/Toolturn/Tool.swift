internal import ToolturnBindings

/// A tool: its definition for the model, its policy, and the function that runs it.
///
/// The function returns a `String`, any `Encodable` value, a ``ToolResult`` or ``Deferred``. What
/// it throws becomes an error result.
public struct Tool: Sendable {
    typealias Handler<Output> = @Sendable (ToolContext) async throws -> Output

    /// Its name, or that of its toolset.
    let name: String?
    /// What the core's `tools` option takes.
    private(set) var option: JSON
    let run: Handler<any Encodable>?
    private(set) var needsApproval: Handler<Bool>?

    /// A tool whose input is checked against `inputSchema`, then decoded. Take ``JSON`` as the
    /// input to have it untyped.
    public init<Input: Decodable>(
        _ name: String, description: String, inputSchema: Schema,
        run: @escaping @Sendable (Input, ToolContext) async throws -> any Encodable
    ) {
        self.name = name
        self.option = [
            "name": .string(name), "description": .string(description),
            "input_schema": inputSchema.json,
        ]
        self.run = { try await run($0.input(), $0) }
    }

    /// A tool that needs no ``ToolContext``.
    public init<Input: Decodable>(
        _ name: String, description: String, inputSchema: Schema,
        run: @escaping @Sendable (Input) async throws -> any Encodable
    ) {
        self.init(name, description: description, inputSchema: inputSchema) { (input: Input, _) in
            try await run(input)
        }
    }

    /// A tool that takes no input.
    public init(
        _ name: String, description: String,
        run: @escaping @Sendable () async throws -> any Encodable
    ) {
        self.init(name, description: description, inputSchema: [:]) { (_: JSON) in try await run() }
    }

    private init(name: String?, option: JSON, run: Handler<any Encodable>?) {
        (self.name, self.option, self.run) = (name, option, run)
    }

    /// A tool from any wire definition, such as `bash`, a toolset or one with `defer_loading`.
    public static func fromDefinition<Input: Decodable>(
        _ definition: JSON,
        run: @escaping @Sendable (Input, ToolContext) async throws -> any Encodable
    ) throws -> Tool {
        let name = try core { try toolName(definition: definition.text) }
        return Tool(name: name, option: ["definition": definition]) {
            try await run($0.input(), $0)
        }
    }

    /// A tool that the provider runs, such as web search.
    public static func server(_ definition: JSON) -> Tool {
        Tool(name: nil, option: ["server": definition], run: nil)
    }

    /// Holds every call until it is approved or denied.
    public func approval() -> Tool { with("approval", true) }

    /// Holds a call if `isNeeded` returns true or throws.
    public func approval<Input: Decodable>(
        when isNeeded: @escaping @Sendable (Input, ToolContext) async throws -> Bool
    ) -> Tool {
        var tool = with("approval", "review")
        tool.needsApproval = { try await isNeeded($0.input(), $0) }
        return tool
    }

    /// Runs alone, and in order.
    public func exclusive() -> Tool { with("exclusive", true) }
    /// Is safe to run twice, so a call that the app's death interrupted runs again.
    public func idempotent() -> Tool { with("idempotent", true) }
    /// Is meant to be called again and again, so `maxRepeats` does not count it.
    public func polls() -> Tool { with("polls", true) }
    /// Is safe to stop midway, so a message that interrupts cancels it.
    public func cancellable() -> Tool { with("cancellable", true) }
    /// May start before the reply has ended. Needs ``idempotent()``.
    public func eager() -> Tool { with("eager", true) }
    /// Lets the model go on while it runs. Needs ``Option/asyncTools(_:)``.
    public func background() -> Tool { with("background", true) }
    /// Has the provider constrain the input to the schema.
    public func strict() -> Tool { with("strict", true) }
    public func timeoutMs(_ time: Int) -> Tool { with("timeout_ms", .int(time)) }
    public func maxResultBytes(_ count: Int) -> Tool { with("max_result_bytes", .int(count)) }

    /// Sets any flag, by its name in `docs/reference.md`.
    public func with(_ flag: String, _ value: JSON) -> Tool {
        var tool = self
        tool.option = option.setting(flag, value)
        return tool
    }

    /// The definition as the model sees it.
    var definition: JSON {
        let wire = ["name", "description", "input_schema", "strict"]
        return option["definition"] ?? option["server"]
            ?? .object((option.members ?? []).filter { wire.contains($0.key) })
    }
}
