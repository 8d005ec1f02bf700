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
