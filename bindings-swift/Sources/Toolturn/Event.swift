import Foundation
internal import ToolturnBindings

/// Something to show.
public enum Event: Sendable {
    case text(String)
    case thinking(String)
    case callStart(id: String, name: String, toolset: String?)
    /// Text was added to a call's input. Each step of `path` is a key or an index.
    case callInput(id: String, path: [JSON], text: String)
    case callReady(id: String, name: String, toolset: String?, input: RawJSON)
    case callRunning(id: String, name: String, toolset: String?)
    case callResult(
        id: String, name: String, toolset: String?, status: Outcome, bytes: Int, durationMs: Int,
        cut: Bool)
    /// Any other block of a reply.
    case block(RawJSON)
    /// What this attempt has shown is void: take it off the screen.
    case discard
    case retry(error: Failure, retry: Int, delayMs: Int)
    case turnEnd(stopReason: String?, usage: Usage)
    /// The last event of a run.
    case done(RunResult)

    /// Its name, such as `call_result`.
    public var type: String {
        switch self {
        case .text: "text"
        case .thinking: "thinking"
        case .callStart: "call_start"
        case .callInput: "call_input"
        case .callReady: "call_ready"
        case .callRunning: "call_running"
        case .callResult: "call_result"
        case .block: "block"
        case .discard: "discard"
        case .retry: "retry"
        case .turnEnd: "turn_end"
        case .done: "done"
        }
    }

    init(_ event: FfiEvent) {
        switch event {
        case .text(let text): self = .text(text)
        case .thinking(let text): self = .thinking(text)
        case .callStart(let id, let name, let toolset):
            self = .callStart(id: id, name: name, toolset: toolset)
        case .callInput(let id, let path, let text):
            self = .callInput(id: id, path: path.map(Self.step), text: text)
        case .callReady(let id, let name, let toolset, let input):
            self = .callReady(id: id, name: name, toolset: toolset, input: RawJSON(trusted: input))
        case .callRunning(let id, let name, let toolset):
            self = .callRunning(id: id, name: name, toolset: toolset)
        case .callResult(let id, let name, let toolset, let status, let bytes, let time, let cut):
            self = .callResult(
                id: id, name: name, toolset: toolset, status: Outcome(rawValue: status),
                bytes: Int(bytes), durationMs: Int(time), cut: cut)
        case .block(let json): self = .block(RawJSON(trusted: json))
        case .discard: self = .discard
        case .retry(let error, let retry, let delay):
            self = .retry(error: decodeCore(error), retry: Int(retry), delayMs: Int(delay))
        case .turnEnd(let reason, let usage):
            self = .turnEnd(stopReason: reason, usage: Usage(usage))
        }
    }

    private static func step(_ step: FfiPathStep) -> JSON {
        switch step {
        case .key(let key): .string(key)
        case .index(let index): .int(Int(index))
        }
    }
}

extension Event: Encodable {
    /// Encodes a flat object with a `type`. With `.convertToSnakeCase`, that is the JSON of the
    /// other languages.
    public func encode(to encoder: any Encoder) throws {
        var object = encoder.container(keyedBy: Key.self)
        try object.encode(type, forKey: Key(stringValue: "type"))
        for (key, value) in fields {
            try object.encode(value, forKey: Key(stringValue: key))
        }
    }

    private var fields: KeyValuePairs<String, any Encodable> {
        switch self {
        case .text(let text), .thinking(let text): ["text": text]
        case .callStart(let id, let name, let toolset), .callRunning(let id, let name, let toolset):
            ["id": id, "name": name, "toolset": toolset]
        case .callInput(let id, let path, let text): ["id": id, "path": path, "text": text]
        case .callReady(let id, let name, let toolset, let input):
            ["id": id, "name": name, "toolset": toolset, "input": input]
        case .callResult(let id, let name, let toolset, let status, let bytes, let time, let cut):
            [
                "id": id, "name": name, "toolset": toolset, "status": status, "bytes": bytes,
                "durationMs": time, "cut": cut,
            ]
        case .block(let block): ["block": block]
        case .retry(let error, let retry, let delay):
            ["error": error, "retry": retry, "delayMs": delay]
        case .turnEnd(let reason, let usage): ["stopReason": reason, "usage": usage]
        case .done(let result): ["result": result]
        case .discard: [:]
        }
    }

    private struct Key: CodingKey {
        let stringValue: String
        var intValue: Int? { nil }

        init(stringValue: String) { self.stringValue = stringValue }
        init?(intValue: Int) { nil }
    }
}
