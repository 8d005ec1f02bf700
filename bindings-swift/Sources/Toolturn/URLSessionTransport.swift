import Foundation

#if canImport(FoundationNetworking)
    import FoundationNetworking
#endif

/// The default transport. It streams, and follows no redirect.
public final class URLSessionTransport: Transport {
    static let shared = URLSessionTransport()
    /// The core times out a silent response by itself; `URLRequest` would after a minute.
    private static let patience: TimeInterval = 24 * 60 * 60

    let session: URLSession
    private let receiver = Receiver()
    private let ownsSession: Bool

    /// A transport with a session of its own, which by default writes nothing to disk.
    public init(configuration: URLSessionConfiguration = .ephemeral) {
        session = URLSession(configuration: configuration, delegate: receiver, delegateQueue: nil)
        ownsSession = true
    }

    // Foundation on Linux ignores a task's own delegate.
    #if !canImport(FoundationNetworking)
        /// A transport on the app's session, whose delegate still answers authentication
        /// challenges. It cannot be a background session.
        public init(session: URLSession) {
            self.session = session
            ownsSession = false
        }
    #endif

    deinit {
        if ownsSession { session.finishTasksAndInvalidate() }
    }

    public func send(_ request: Request) async throws -> Response {
        var post = URLRequest(url: request.url, timeoutInterval: Self.patience)
        post.httpMethod = "POST"
        post.allHTTPHeaderFields = request.headers
        post.httpBody = request.body

        let task = session.dataTask(with: post)
        let (heads, headSink) = AsyncThrowingStream<HTTPURLResponse, any Error>.makeStream()
        let (body, bodySink) = AsyncThrowingStream<Data, any Error>.makeStream()
        bodySink.onTermination = { reason in
            if case .cancelled = reason { task.cancel() }
        }
        receiver.sinks.with { $0[task.taskIdentifier] = (headSink, bodySink) }
        if !ownsSession { task.delegate = receiver }
        task.resume()

        for try await head in heads {
            let headers = head.allHeaderFields.map { ("\($0.base)".lowercased(), "\($1)") }
            return Response(status: head.statusCode, headers: .init(headers) { $1 }, body: body)
        }
        task.cancel()
        try Task.checkCancellation()
        throw URLError(.badServerResponse)
    }
}

/// A delegate, since `URLSession.bytes` gives a byte at a time, and Linux lacks it.
private final class Receiver: NSObject, URLSessionDataDelegate, Sendable {
    typealias Sink<Element> = AsyncThrowingStream<Element, any Error>.Continuation

    /// By task identifier.
    let sinks = Locked<[Int: (head: Sink<HTTPURLResponse>, body: Sink<Data>)]>([:])

    func urlSession(
        _ session: URLSession, dataTask: URLSessionDataTask, didReceive response: URLResponse,
        completionHandler: @escaping @Sendable (URLSession.ResponseDisposition) -> Void
    ) {
        begin(dataTask, with: response)
        completionHandler(.allow)
    }

    func urlSession(_ session: URLSession, dataTask: URLSessionDataTask, didReceive data: Data) {
        sinks.with { $0[dataTask.taskIdentifier] }?.body.yield(data)
    }

    func urlSession(
        _ session: URLSession, task: URLSessionTask,
        willPerformHTTPRedirection response: HTTPURLResponse, newRequest request: URLRequest,
        completionHandler: @escaping @Sendable (URLRequest?) -> Void
    ) {
        begin(task, with: response)
        completionHandler(nil)
    }

    func urlSession(
        _ session: URLSession, task: URLSessionTask, didCompleteWithError error: (any Error)?
    ) {
        let sink = sinks.with { $0.removeValue(forKey: task.taskIdentifier) }
        sink?.head.finish(throwing: error)
        sink?.body.finish(throwing: error)
    }

    private func begin(_ task: URLSessionTask, with response: URLResponse) {
        guard let response = response as? HTTPURLResponse else { return }
        sinks.with { $0[task.taskIdentifier] }?.head.yield(response)
    }
}
