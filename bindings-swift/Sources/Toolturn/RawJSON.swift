import Foundation
internal import ToolturnBindings

/// Valid JSON text, with its key order and digits untouched.
public struct RawJSON: Sendable, Hashable, CustomStringConvertible, Encodable {
    public let text: String

    /// Checks that `text` is exactly one JSON value.
    public init(_ text: String) throws {
        try core { try validateJson(text: text) }
        self.text = text
    }

    /// Encodes a value, with sorted keys and ISO 8601 dates.
    public init(encoding value: some Encodable) throws {
        let encoder = JSONEncoder()
        encoder.outputFormatting = [.sortedKeys, .withoutEscapingSlashes]
        encoder.dateEncodingStrategy = .iso8601
        text = String(decoding: try encoder.encode(value), as: UTF8.self)
    }

    init(trusted text: String) {
        self.text = text
    }

    /// Decodes the text, with ISO 8601 dates.
    public func decode<Value: Decodable>(as type: Value.Type = Value.self) throws -> Value {
        let decoder = JSONDecoder()
        decoder.dateDecodingStrategy = .iso8601
        return try decoder.decode(type, from: Data(text.utf8))
    }

    public var description: String { text }

    public func encode(to encoder: any Encoder) throws {
        try decode(as: JSON.self).encode(to: encoder)
    }
}

/// Reads the core's own JSON, whose keys are in snake case.
func decodeCore<Value: Decodable>(_ json: String) -> Value {
    let decoder = JSONDecoder()
    decoder.keyDecodingStrategy = .convertFromSnakeCase
    return infallible { try decoder.decode(Value.self, from: Data(json.utf8)) }
}

/// Runs what can fail only through a bug in this library.
func infallible<Value>(_ body: () throws -> Value) -> Value {
    do {
        return try body()
    } catch {
        preconditionFailure("toolturn has a bug: \(error)")
    }
}
