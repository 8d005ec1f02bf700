import Foundation
import Toolturn

/// `workloads.py` describes the fields.
struct Workload: Decodable {
    struct Reply: Decodable {
        let body: String
        let ends: [Int]
    }

    let job, schema, result, image, follows, url, history, answer, shown: String
    let tools, inputs: [String]
    let replies: [Reply]
    let structured, streams, fresh: Bool
    let sent, saves, count: Int
}

struct Row: Codable {
    let id: Int
    let kind: String
    let tags: [String]
}

struct Input: Decodable {
    let text: String
    let rows: [Row]?
}

/// A workload's replies, its tools' work, and a check of the outcome.
final class Mock: Transport, @unchecked Sendable {
    struct Seen {
        var (requests, sent, saves) = (0, 0, 0)
        var inputs: [String] = []
        var shown = ""
    }

    let work: Workload
    private let replies: [[Data]]
    private let returned: any Encodable
    private let lock = NSLock()
    private var seen = Seen()

    init(path: String) throws {
        let read = { try Data(contentsOf: URL(fileURLWithPath: $0)) }
        work = try JSONDecoder().decode(Workload.self, from: read(path))
        replies = work.replies.map { reply in
            let body = Data(reply.body.utf8)
            return zip([0] + reply.ends, reply.ends).map { body.subdata(in: $0..<$1) }
        }
        if !work.image.isEmpty {
            returned = ToolResult(content: [.image(try read(work.image), mediaType: "image/png")])
        } else if work.structured {
            returned = try RawJSON(work.result).decode(as: [Row].self)
        } else {
            returned = work.result
        }
    }

    func note<Value>(_ change: (inout Seen) -> Value) -> Value {
        lock.withLock { change(&seen) }
    }

    func send(_ request: Request) -> Response {
        let chunks = note {
            $0.requests += 1
            $0.sent += request.body.count
            return replies[$0.requests - 1]
        }
        let body = AsyncThrowingStream<Data, any Error> { sink in
            for chunk in chunks { sink.yield(chunk) }
            sink.finish()
        }
        let type = work.streams ? "text/event-stream" : "application/json"
        return Response(status: 200, headers: ["content-type": type], body: body)
    }

    func runTool(_ input: Input) -> any Encodable {
        note { $0.inputs.append(input.text) }
        return returned
    }

    /// Checks one conversation's outcome, and forgets it.
    func verify(_ answer: String?) {
        // `==` would spend its time on Unicode normalisation.
        let isSame = { (a: String, b: String) in a.utf8.elementsEqual(b.utf8) }
        precondition(isSame(answer ?? "", work.answer), "wrong answer")
        precondition(seen.requests == replies.count, "wrong number of requests")
        precondition(seen.sent >= work.sent, "results were not sent")
        precondition(seen.saves >= work.saves, "checkpoints were left out")
        precondition(seen.inputs.sorted().elementsEqual(work.inputs, by: isSame), "wrong calls")
        precondition(isSame(seen.shown, work.shown), "wrong text in the callback")
        seen = Seen()
    }
}
