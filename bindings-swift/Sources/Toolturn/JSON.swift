import Foundation
internal import ToolturnBindings

/// A JSON value that is written as a Swift literal.
///
/// Unlike a `Dictionary`, an object keeps the order of its keys, so that a request is the same
/// bytes in every launch and the prompt cache holds.
public enum JSON: Sendable, Hashable {
    case null
    case bool(Bool)
    case int(Int)
    case double(Double)
    case string(String)
    case array([JSON])
    case object([Member])
    /// JSON text, which is passed on as it is.
    case raw(RawJSON)

    /// A key of an object, and its value.
    public struct Member: Sendable, Hashable {
        public let key: String
        public let value: JSON

        public init(_ key: String, _ value: JSON) {
            (self.key, self.value) = (key, value)
        }
    }

    /// The member with this key, if this is an object that has one.
    public subscript(key: String) -> JSON? {
        members?.last { $0.key == key }?.value
    }

    public var members: [Member]? { if case .object(let members) = self { members } else { nil } }
    public var array: [JSON]? { if case .array(let items) = self { items } else { nil } }
    public var string: String? { if case .string(let text) = self { text } else { nil } }
    public var bool: Bool? { if case .bool(let flag) = self { flag } else { nil } }
    public var int: Int? { if case .int(let number) = self { number } else { nil } }
    public var double: Double? {
        if case .double(let number) = self { number } else { int.map(Double.init) }
    }

    /// Compact JSON text. NaN and the infinities are written as Swift spells them, so the core
    /// refuses them.
    public var text: String {
        switch self {
        case .null: "null"
        case .bool(let flag): String(flag)
        case .int(let number): String(number)
        case .double(let number): String(number)
        case .string(let text): Self.quoted(text)
        case .array(let items): "[\(items.map(\.text).joined(separator: ","))]"
        case .object(let members):
            "{\(members.map { "\(Self.quoted($0.key)):\($0.value.text)" }.joined(separator: ","))}"
        case .raw(let json): json.text
        }
    }

    /// An object of those members that have a value.
    static func compact(_ members: KeyValuePairs<String, JSON?>) -> JSON {
        .object(members.compactMap { key, value in value.map { Member(key, $0) } })
    }

    /// This object with a member added or replaced.
    func setting(_ key: String, _ value: JSON) -> JSON {
        .object((members ?? []).filter { $0.key != key } + [Member(key, value)])
    }

    private static func quoted(_ text: String) -> String {
        infallible { try RawJSON(encoding: text).text }
    }
}

extension JSON: ExpressibleByStringInterpolation, ExpressibleByIntegerLiteral,
    ExpressibleByFloatLiteral, ExpressibleByBooleanLiteral, ExpressibleByArrayLiteral,
    ExpressibleByDictionaryLiteral
{
    public init(stringLiteral text: String) { self = .string(text) }
    public init(integerLiteral number: Int) { self = .int(number) }
    public init(floatLiteral number: Double) { self = .double(number) }
    public init(booleanLiteral flag: Bool) { self = .bool(flag) }
    public init(arrayLiteral items: JSON...) { self = .array(items) }
    public init(dictionaryLiteral members: (String, JSON)...) {
        self = .object(members.map(Member.init))
    }
}

extension JSON: CustomStringConvertible {
    public var description: String { text }
}

extension JSON: Codable {
    /// `Decoder` does not tell the order of keys, so they come sorted.
    public init(from decoder: any Decoder) throws {
        let value = try decoder.singleValueContainer()
        if value.decodeNil() {
            self = .null
        } else if let text = try? value.decode(String.self) {
            self = .string(text)
        } else if let flag = try? value.decode(Bool.self) {
            self = .bool(flag)
        } else if let number = try? value.decode(Int.self) {
            self = .int(number)
        } else if let number = try? value.decode(Double.self) {
            self = .double(number)
        } else if (try? decoder.unkeyedContainer()) != nil {
            self = .array(try value.decode([JSON].self))
        } else {
            let members = try value.decode([String: JSON].self)
            self = .object(members.sorted { $0.key < $1.key }.map(Member.init))
        }
    }

    public func encode(to encoder: any Encoder) throws {
        var value = encoder.singleValueContainer()
        switch self {
        case .null: try value.encodeNil()
        case .bool(let flag): try value.encode(flag)
        case .int(let number): try value.encode(number)
        case .double(let number): try value.encode(number)
        case .string(let text): try value.encode(text)
        case .array(let items): try value.encode(items)
        case .object(let members):
            try value.encode(Dictionary(members.map { ($0.key, $0.value) }) { _, last in last })
        case .raw(let json): try value.encode(json)
        }
    }
}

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
