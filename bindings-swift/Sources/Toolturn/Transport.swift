import Foundation

/// Sends a request. It must follow no redirect, make no retry, and stop when its task is cancelled.
public protocol Transport: Sendable {
    func send(_ request: Request) async throws -> Response
}

/// A function as a ``Transport``, for one that wraps another to add a fresh token, say.
public struct FunctionTransport: Transport {
    private let function: @Sendable (Request) async throws -> Response

    public init(_ function: @escaping @Sendable (Request) async throws -> Response) {
        self.function = function
    }

    public func send(_ request: Request) async throws -> Response {
        try await function(request)
    }
}

/// An HTTP POST. Printing it shows no header's value, since one may be a key.
public struct Request: Sendable, CustomStringConvertible, CustomReflectable {
    public var url: URL
    public var headers: [String: String]
    public var body: Data

    public init(url: URL, headers: [String: String], body: Data) {
        (self.url, self.headers, self.body) = (url, headers, body)
    }

    public var description: String { "POST \(url.path) (\(body.count) bytes)" }

    public var customMirror: Mirror {
        Mirror(self, children: ["headers": headers.keys.sorted(), "body": body])
    }
}

/// An HTTP response, of any status.
public struct Response: Sendable {
    public var status: Int
    public var headers: [String: String]
    /// The body, in chunks of any size, as they arrive.
    public var body: AsyncThrowingStream<Data, any Error>

    public init(status: Int, headers: [String: String], body: AsyncThrowingStream<Data, any Error>)
    {
        (self.status, self.headers, self.body) = (status, headers, body)
    }

    /// A response whose whole body is at hand.
    public init(status: Int, headers: [String: String], body: Data) {
        let chunks = AsyncThrowingStream<Data, any Error> { sink in
            sink.yield(body)
            sink.finish()
        }
        self.init(status: status, headers: headers, body: chunks)
    }
}
