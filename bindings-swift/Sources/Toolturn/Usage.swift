internal import ToolturnBindings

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
