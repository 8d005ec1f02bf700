import Foundation
internal import ToolturnBindings

/// A transport that plays a script in place of the API, so that an app's tests need no network and
/// no key. `docs/testing.md` describes scripts.
public struct ScriptedModel: Transport {
    private let script: Script

    public init(_ script: JSON) throws {
        self.script = try core { try Script(json: script.text) }
    }

    /// The body of every request so far.
    public var requests: [String] { script.requests() }

    public func send(_ request: Request) -> Response {
        let response = script.respond(body: request.body)
        let body = AsyncThrowingStream<Data, any Error> { sink in
            for chunk in response.chunks { sink.yield(chunk) }
            switch response.ending {
            case .complete: sink.finish()
            case .drop: sink.finish(throwing: URLError(.networkConnectionLost))
            case .stall: break
            }
        }
        return Response(status: Int(response.status), headers: .init(response.headers), body: body)
    }
}
