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
