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
