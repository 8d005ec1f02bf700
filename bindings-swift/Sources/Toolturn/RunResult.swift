internal import ToolturnBindings

/// How a run ended. Encoding it leaves out the conversation and the tools' errors.
public struct RunResult: Sendable, Encodable, CustomStringConvertible {
    public let stop: Stop
    /// The answer; after another stop, whatever text the last reply had. There is none while the
    /// run waits for approval or results.
    public let text: String?
    /// The answer as JSON, if there is an `output` schema.
    public let output: RawJSON?
    /// What the run used, failed attempts and sub-agents included.
    public let usage: Usage
    /// The calls that have no result.
    public let pending: [Call]
    public let error: Failure?
    /// The provider's own word for why its last reply ended, and what else it said about that.
    public let stopReason: String?
    public let stopDetails: RawJSON?
    public let conversation: Conversation
    /// What tools and approval functions threw, by call id.
    public internal(set) var toolErrors: [String: any Error] = [:]
    /// Why the run stopped, and what to do.
    public let description: String

    let isReturned: Bool
    private let usageJSON: String

    private enum CodingKeys: CodingKey {
        case stop, text, output, usage, pending, error, stopReason, stopDetails
    }

    init(_ result: FfiResult, of conversation: Conversation) {
        stop = Stop(rawValue: result.stop)
        text = result.text
        output = result.output.map(RawJSON.init(trusted:))
        usage = Usage(result.usage)
        pending = result.pending.map(Call.init)
        error = result.errorJson.map { decodeCore($0) as Failure }
        stopReason = result.stopReason
        stopDetails = result.stopDetails.map(RawJSON.init(trusted:))
        description = result.summary
        isReturned = result.isReturned
        usageJSON = result.usageDetailsJson
        self.conversation = conversation
    }

    /// Where the tokens went.
    public var usageDetails: UsageDetails { decodeCore(usageJSON) }
}

/// A call of a tool.
public struct Call: Sendable, Hashable, Identifiable, Encodable {
    /// Tells calls apart within a conversation.
    public struct Handle: Sendable, Hashable, Encodable {
        let number: UInt32

        public func encode(to encoder: any Encoder) throws { try number.encode(to: encoder) }
    }

    public let handle: Handle
    /// Its id on the wire, unique in the history.
    public let id: String
    /// The tool's name, or the member's within its toolset.
    public let name: String
    public let toolset: String?
    /// Exactly what the model wrote.
    public let input: RawJSON
    public let state: CallState

    init(_ call: FfiCall) {
        handle = Handle(number: call.handle)
        (id, name, toolset) = (call.id, call.name, call.toolset)
        (input, state) = (RawJSON(trusted: call.input), CallState(rawValue: call.state))
    }
}

/// A call that ran, or may have, in the part of a conversation that `rewind` removed.
public struct Forgotten: Sendable, Hashable, Encodable {
    public let id: String
    public let name: String
    public let input: RawJSON
}

/// Tokens spent. No token is counted in two fields.
public struct Usage: Sendable, Hashable, Codable {
    public var inputTokens: Int
    public var outputTokens: Int
    public var cacheReadTokens: Int
    public var cacheWriteTokens: Int
    /// In dollars, if `prices` were given.
    public var cost: Double?

    public init(
        inputTokens: Int = 0, outputTokens: Int = 0, cacheReadTokens: Int = 0,
        cacheWriteTokens: Int = 0, cost: Double? = nil
    ) {
        (self.inputTokens, self.outputTokens, self.cost) = (inputTokens, outputTokens, cost)
        (self.cacheReadTokens, self.cacheWriteTokens) = (cacheReadTokens, cacheWriteTokens)
    }

    init(_ usage: FfiUsage) {
        self.init(
            inputTokens: Int(clamping: usage.inputTokens),
            outputTokens: Int(clamping: usage.outputTokens),
            cacheReadTokens: Int(clamping: usage.cacheReadTokens),
            cacheWriteTokens: Int(clamping: usage.cacheWriteTokens), cost: usage.cost)
    }

    var lowered: FfiUsage {
        FfiUsage(
            inputTokens: UInt64(clamping: inputTokens),
            outputTokens: UInt64(clamping: outputTokens),
            cacheReadTokens: UInt64(clamping: cacheReadTokens),
            cacheWriteTokens: UInt64(clamping: cacheWriteTokens), cost: cost)
    }
}

/// A run's usage by request, and by the tool whose results it paid for.
public struct UsageDetails: Sendable, Hashable, Decodable {
    public struct RequestUsage: Sendable, Hashable, Decodable {
        /// Which turn of the run it was for, from 1. A retried turn has several requests.
        public let turn: Int
        public let usage: Usage

        public init(from decoder: any Decoder) throws {
            turn = try decoder.container(keyedBy: CodingKeys.self).decode(Int.self, forKey: .turn)
            usage = try Usage(from: decoder)
        }

        private enum CodingKeys: CodingKey {
            case turn
        }
    }

    public struct ToolUsage: Sendable, Hashable, Codable {
        public let calls: Int
        public let errors: Int
        public let resultBytes: Int
        /// An estimate, as is the cost.
        public let resultTokens: Int
        public let cost: Double?
    }

    public let requests: [RequestUsage]
    public let tools: [String: ToolUsage]
}

/// What went wrong with the provider or the network.
public struct Failure: Sendable, Hashable, Codable, CustomStringConvertible {
    /// The content that the provider's message points at.
    public struct Location: Sendable, Hashable, Codable {
        public let message: Int
        public let block: Int?
        public let callId: String?
        public let mark: Int?
    }

    /// Such as `rate_limit` or `transport`; see `docs/reference.md`.
    public let kind: String
    public let status: Int?
    public let errorType: String?
    public let message: String
    public let requestId: String?
    public let retryAfterMs: Int?
    /// For `out_of_space`, the bytes that are needed at least.
    public let needed: Int?
    public let location: Location?
    /// All of this in a sentence, with whose fault it is and what to do.
    public let description: String
}
