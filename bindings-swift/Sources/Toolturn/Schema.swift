/// A JSON Schema. A dictionary literal is an object, whose properties are required unless
/// ``optional``:
///
///     let input: Schema = [
///         "id": .string("The invoice, such as inv_42"),
///         "lines": .array(of: ["sku": .string(), "count": .integer(minimum: 1)]).optional,
///     ]
public struct Schema: Sendable, ExpressibleByDictionaryLiteral {
    public let json: JSON
    private var isRequired = true

    /// Any schema, as a literal or as `.raw` text.
    public init(_ json: JSON) {
        self.json = json
    }

    public init(dictionaryLiteral properties: (String, Schema)...) {
        self.init(properties, description: nil)
    }

    private init(_ properties: [(String, Schema)], description: String?) {
        json = .compact([
            "type": "object",
            "description": description.map(JSON.string),
            "properties": .object(properties.map { JSON.Member($0, $1.json) }),
            "required": .array(properties.filter(\.1.isRequired).map { .string($0.0) }),
            "additionalProperties": false,
        ])
    }

    private init(_ type: JSON, _ description: String?, _ rest: KeyValuePairs<String, JSON?> = [:]) {
        let head = JSON.compact(["type": type, "description": description.map(JSON.string)])
        json = .object([head, .compact(rest)].flatMap { $0.members ?? [] })
    }

    public static func object(
        _ description: String? = nil, properties: KeyValuePairs<String, Schema>
    ) -> Schema {
        Schema(properties.map { ($0, $1) }, description: description)
    }

    public static func string(_ description: String? = nil, oneOf: [String]? = nil) -> Schema {
        Schema("string", description, ["enum": oneOf.map { .array($0.map(JSON.string)) }])
    }

    /// One of the raw values of a Swift enum.
    public static func cases<Choice: CaseIterable & RawRepresentable<String>>(
        _ description: String? = nil, of type: Choice.Type
    ) -> Schema {
        string(description, oneOf: type.allCases.map(\.rawValue))
    }

    /// A string that decodes as a `Date`.
    public static func date(_ description: String? = nil) -> Schema {
        Schema("string", description, ["format": "date-time"])
    }

    public static func integer(
        _ description: String? = nil, minimum: Int? = nil, maximum: Int? = nil
    ) -> Schema {
        Schema(
            "integer", description,
            ["minimum": minimum.map(JSON.int), "maximum": maximum.map(JSON.int)])
    }

    public static func number(
        _ description: String? = nil, minimum: Double? = nil, maximum: Double? = nil
    ) -> Schema {
        Schema(
            "number", description,
            ["minimum": minimum.map(JSON.double), "maximum": maximum.map(JSON.double)])
    }

    public static func boolean(_ description: String? = nil) -> Schema {
        Schema("boolean", description)
    }

    public static func array(
        _ description: String? = nil, of items: Schema, minItems: Int? = nil, maxItems: Int? = nil
    ) -> Schema {
        Schema(
            "array", description,
            [
                "items": items.json, "minItems": minItems.map(JSON.int),
                "maxItems": maxItems.map(JSON.int),
            ])
    }

    public static func anyOf(_ choices: Schema...) -> Schema {
        Schema(["anyOf": .array(choices.map(\.json))])
    }

    /// This schema as a property that the model may leave out.
    public var optional: Schema {
        var schema = self
        schema.isRequired = false
        return schema
    }
}
