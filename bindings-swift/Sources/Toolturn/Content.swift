import Foundation
internal import ToolturnBindings

/// One part of a user message or a tool's result. A string literal is text.
public enum Content: Sendable, Hashable, ExpressibleByStringInterpolation {
    case text(String)
    /// A JPEG, PNG, GIF or WebP file. Convert HEIC photos first.
    case image(Data, mediaType: String)
    /// A PDF, or plain text that the model can cite.
    case document(Data, mediaType: String, title: String = "")
    case searchResult(source: String, title: String, text: String)
    /// Any other block of the API, such as a `browser_state`.
    case block(JSON)

    public init(stringLiteral text: String) {
        self = .text(text)
    }

    fileprivate var lowered: FfiContent {
        switch self {
        case .text(let text): .text(text: text)
        case .image(let data, let type): .image(data: data, mediaType: type)
        case .document(let data, let type, let title):
            .document(data: data, mediaType: type, title: title)
        case .searchResult(let source, let title, let text):
            .searchResult(source: source, title: title, text: text)
        case .block(let json): .block(json: json.text)
        }
    }
}

extension [Content] {
    var lowered: FfiBody {
        if count == 1, case .text(let text) = self[0] { return .text(text: text) }
        return .parts(parts: map(\.lowered))
    }
}

/// A tool's result with rich content or a status.
public struct ToolResult: Sendable, ExpressibleByStringInterpolation, Encodable {
    public var content: [Content]
    public var isError: Bool
    /// The tool goes on in the background, and a later result will end it.
    public var isRunning: Bool

    public init(content: [Content] = [], isError: Bool = false, isRunning: Bool = false) {
        (self.content, self.isError, self.isRunning) = (content, isError, isRunning)
    }

    public init(stringLiteral text: String) {
        self.init(content: [.text(text)])
    }

    /// A string stays text, a `ToolResult` stays itself, and any other value becomes JSON text.
    init(of value: any Encodable) throws {
        switch value {
        case let text as String: self.init(stringLiteral: text)
        case let result as ToolResult: self = result
        case let json as RawJSON: self.init(stringLiteral: json.text)
        case let json as JSON: self.init(stringLiteral: json.string ?? json.text)
        default: self.init(stringLiteral: try RawJSON(encoding: value).text)
        }
    }

    var lowered: FfiOutput {
        FfiOutput(body: content.lowered, isError: isError, isRunning: isRunning)
    }

    /// Conforms only so that a tool can return it, and throws when nested in another value.
    public func encode(to encoder: any Encoder) throws {
        throw ToolturnError.badContent("a `ToolResult` must be the whole result, not a part of one")
    }
}

/// What a tool returns to answer later: the run stops with `needs_results` until
/// ``Conversation/answer(_:with:)``.
public struct Deferred: Sendable, Encodable {
    public init() {}

    /// Conforms only so that a tool can return it, and throws when nested in another value.
    public func encode(to encoder: any Encoder) throws {
        throw ToolturnError.badContent("`Deferred` must be the whole result, not a part of one")
    }
}
