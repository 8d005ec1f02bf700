/// One option of an agent or a conversation. `docs/reference.md` gives meanings and defaults.
public struct Option: Sendable {
    let name: String
    let value: JSON
    /// Those of ``tools(_:)``, whose functions JSON cannot hold.
    private(set) var tools: [Tool] = []

    /// Any option, by its name in the reference. `.null` restores its default.
    public init(_ name: String, _ value: JSON) {
        (self.name, self.value) = (name, value)
    }

    public static func model(_ id: String) -> Option { Option("model", .string(id)) }
    public static func dialect(_ dialect: Dialect) -> Option { Option("dialect", dialect) }
    public static func system(_ text: String) -> Option { Option("system", .string(text)) }
    public static func system(blocks: [JSON]) -> Option { Option("system", .array(blocks)) }
    public static func tools(_ tools: [Tool]) -> Option {
        var option = Option("tools", .array(tools.map(\.option)))
        option.tools = tools
        return option
    }
    public static func withdrawn(_ names: [String]) -> Option { Option("withdrawn", list: names) }
    public static func toolChoice(_ choice: ToolChoice) -> Option {
        Option("tool_choice", choice.json)
    }
    public static func disableParallelToolUse(_ on: Bool = true) -> Option {
        Option("disable_parallel_tool_use", .bool(on))
    }
    public static func maxTokens(_ count: Int) -> Option { Option("max_tokens", .int(count)) }
    public static func stream(_ on: Bool) -> Option { Option("stream", .bool(on)) }
    public static func cache(_ on: Bool) -> Option { Option("cache", .bool(on)) }
    public static func params(_ fields: JSON) -> Option { Option("params", fields) }
    public static func betas(_ names: [String]) -> Option { Option("betas", list: names) }
    public static func apiVersion(_ date: String) -> Option { Option("api_version", .string(date)) }
    public static func maxTurns(_ count: Int) -> Option { Option("max_turns", .int(count)) }
    public static func onLimit(_ action: OnLimit) -> Option { Option("on_limit", action) }
    public static func maxRepeats(_ count: Int) -> Option { Option("max_repeats", .int(count)) }
    public static func tokenBudget(_ count: Int) -> Option { Option("token_budget", .int(count)) }
    public static func costBudget(_ dollars: Double) -> Option {
        Option("cost_budget", .double(dollars))
    }
    /// In dollars a million tokens.
    public static func prices(
        input: Double, output: Double, cacheRead: Double? = nil, cacheWrite: Double? = nil,
        cacheWrite1h: Double? = nil
    ) -> Option {
        let prices = JSON.compact([
            "input": .double(input), "output": .double(output),
            "cache_read": cacheRead.map(JSON.double), "cache_write": cacheWrite.map(JSON.double),
            "cache_write_1h": cacheWrite1h.map(JSON.double),
        ])
        return Option("prices", prices)
    }
    public static func deadlineMs(_ time: Int) -> Option { Option("deadline_ms", .int(time)) }
    public static func maxRetries(_ count: Int) -> Option { Option("max_retries", .int(count)) }
    public static func idleTimeoutMs(_ time: Int) -> Option {
        Option("idle_timeout_ms", .int(time))
    }
    public static func abortGraceMs(_ time: Int) -> Option { Option("abort_grace_ms", .int(time)) }
    public static func maxResultBytes(_ count: Int) -> Option {
        Option("max_result_bytes", .int(count))
    }
    public static func maxConcurrency(_ count: Int) -> Option {
        Option("max_concurrency", .int(count))
    }
    public static func output(_ schema: Schema) -> Option { Option("output", schema.json) }
    public static func maxOutputRetries(_ count: Int) -> Option {
        Option("max_output_retries", .int(count))
    }
    public static func onFull(_ action: OnFull) -> Option { Option("on_full", action) }
    public static func maxHistoryBytes(_ count: Int) -> Option {
        Option("max_history_bytes", .int(count))
    }
    public static func maxDepth(_ levels: Int) -> Option { Option("max_depth", .int(levels)) }
    public static func platform(_ platform: Platform) -> Option { Option("platform", platform) }
    public static func asyncTools(_ on: Bool = true) -> Option { Option("async_tools", .bool(on)) }
    public static func toolChanges(_ on: Bool = true) -> Option {
        Option("tool_changes", .bool(on))
    }
    public static func compaction(_ on: Bool = true) -> Option { Option("compaction", .bool(on)) }
    public static func resumption(_ on: Bool = true) -> Option { Option("resumption", .bool(on)) }
    public static func threads(_ on: Bool = true) -> Option { Option("threads", .bool(on)) }

    private init(_ name: String, _ choice: some RawRepresentable<String>) {
        self.init(name, JSON.string(choice.rawValue))
    }

    private init(_ name: String, list: [String]) {
        self.init(name, .array(list.map(JSON.string)))
    }
}

extension [Option] {
    /// A later option replaces an earlier one of the same name.
    var json: String {
        reduce(JSON.object([])) { $0.setting($1.name, $1.value) }.text
    }
}

public enum Dialect: String, Sendable {
    case anthropic
    case openAIChat = "openai-chat"
}

public enum Platform: String, Sendable {
    case direct, vertex, bedrock
    case bedrockMessages = "bedrock-messages"
}

public enum OnLimit: String, Sendable {
    case stop, answer
}

public enum OnFull: String, Sendable {
    case stop, trim
}

public enum ToolChoice: Sendable {
    case auto, any, none
    case tool(String)

    var json: JSON {
        switch self {
        case .auto: "auto"
        case .any: "any"
        case .none: "none"
        case .tool(let name): ["type": "tool", "name": .string(name)]
        }
    }
}
