import Foundation
import Toolturn

struct Workload: Decodable {
    let name, script, result, follows, answer, shown: String
    let requests: Int
    let tools, inputs: [String]
    let streams, paced: Bool
}

struct Input: Codable {
    let text: String
    var limit: Int?
}

let inputSchema: Schema = ["text": .string(), "limit": .integer().optional]
let toolDescription = "Look something up. Use when the user asks about it."
let mockURL = URL(fileURLWithPath: "/mock")

/// Serves replies that were made beforehand, and checks what each contestant makes of them.
final class Mock: Transport, @unchecked Sendable {
    let workload: Workload
    private var replies: [(headers: [String: String], chunks: [Data])] = []
    private let lock = NSLock()
    private var requests = 0
    private var inputs: [String] = []
    private var shown = ""

    init(_ workload: Workload) async throws {
        self.workload = workload
        let model = try ScriptedModel(.raw(RawJSON(workload.script)))
        let body: JSON = [
            "model": "m", "max_tokens": 1, "stream": .bool(workload.streams),
            "messages": [["role": "user", "content": "Hi"]],
        ]
        for _ in 0..<workload.requests {
            let response = model.send(
                Request(url: mockURL, headers: [:], body: Data(body.text.utf8)))
            replies.append(
                (response.headers, try await response.body.reduce(into: []) { $0.append($1) }))
        }
    }

    func send(_ request: Request) -> Response {
        let reply = replies[requests]
        requests += 1
        let body = AsyncThrowingStream<Data, any Error> { sink in
            guard workload.paced else {
                for chunk in reply.chunks { sink.yield(chunk) }
                return sink.finish()
            }
            DispatchQueue.global().async {
                for chunk in reply.chunks {
                    sink.yield(chunk)
                    usleep(100)
                }
                sink.finish()
            }
        }
        return Response(status: 200, headers: reply.headers, body: body)
    }

    func runTool(_ input: Input) -> String {
        lock.withLock { inputs.append(input.text) }
        return workload.result
    }

    func show(_ text: String) {
        shown += text
    }

    /// Checks one conversation's outcome, and forgets it.
    func verify(_ answer: String?) {
        precondition(answer == workload.answer && requests == workload.requests, "wrong answer")
        precondition(inputs.sorted() == workload.inputs, "wrong calls")
        precondition(shown == workload.shown, "wrong text in the callback")
        (requests, inputs, shown) = (0, [], "")
    }
}
