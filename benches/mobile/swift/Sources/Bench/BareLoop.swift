import Foundation
import Toolturn

/// A hand-written loop on `JSONDecoder` and `JSONEncoder`. It checks nothing and handles no error.
struct BareLoop {
    struct Block: Codable {
        let type: String
        var text, id, name, toolUseId, content: String?
        var input: Arguments?

        enum CodingKeys: String, CodingKey {
            case type, text, id, name, content, input
            case toolUseId = "tool_use_id"
        }
    }

    struct Arguments: Codable {
        var text: String?
    }

    struct Message: Codable {
        let role: String
        let content: [Block]
    }

    struct Body: Encodable {
        let model = "m"
        let stream: Bool
        let tools: [[String: JSON]]
        var messages: [Message]
    }

    struct StreamEvent: Decodable {
        let type: String
        let block: Block?
        let delta: Delta?

        enum CodingKeys: String, CodingKey {
            case type, delta
            case block = "content_block"
        }
    }

    struct Delta: Decodable {
        let text, json: String?

        enum CodingKeys: String, CodingKey {
            case text
            case json = "partial_json"
        }
    }

    let mock: Mock
    private let tools: [[String: JSON]]
    private let decoder = JSONDecoder()
    private let encoder = JSONEncoder()

    init(mock: Mock) {
        self.mock = mock
        tools = mock.workload.tools.map {
            [
                "name": .string($0), "description": .string(toolDescription),
                "input_schema": inputSchema.json,
            ]
        }
    }

    func run(_ prompt: String) async throws -> String? {
        let first = Message(role: "user", content: [Block(type: "text", text: prompt)])
        var body = Body(stream: mock.workload.streams, tools: tools, messages: [first])
        while true {
            let response = mock.send(
                Request(url: mockURL, headers: [:], body: try encoder.encode(body)))
            let blocks = try await body.stream ? readStream(response) : readWhole(response)
            let results = blocks.filter { $0.type == "tool_use" }.map {
                Block(
                    type: "tool_result", toolUseId: $0.id,
                    content: mock.runTool(Input(text: $0.input?.text ?? "")))
            }
            if results.isEmpty { return blocks.last?.text }
            body.messages += [
                Message(role: "assistant", content: blocks),
                Message(role: "user", content: results),
            ]
        }
    }

    private func readWhole(_ response: Response) async throws -> [Block] {
        try await decoder.decode(
            Message.self, from: response.body.reduce(into: Data()) { $0 += $1 }
        ).content
    }

    private func readStream(_ response: Response) async throws -> [Block] {
        var (blocks, buffer, pieces) = ([Block](), [UInt8](), "")
        let shows = mock.workload.follows == "text"
        for try await chunk in response.body {
            buffer += chunk
            var start = 0
            while let end = buffer[start...].firstIndex(of: UInt8(ascii: "\n")) {
                defer { start = end + 1 }
                guard buffer[start] == UInt8(ascii: "d") else { continue }
                let event = try decoder.decode(
                    StreamEvent.self, from: Data(buffer[start + 6..<end]))
                if let piece = event.delta?.text ?? event.delta?.json {
                    pieces += piece
                    if shows { mock.show(piece) }
                } else if let block = event.block {
                    blocks.append(block)
                    pieces = ""
                } else if event.type == "content_block_stop", blocks.last?.type == "text" {
                    blocks[blocks.count - 1].text = pieces
                } else if event.type == "content_block_stop" {
                    blocks[blocks.count - 1].input = try decoder.decode(
                        Arguments.self, from: Data(pieces.utf8))
                }
            }
            buffer.removeFirst(start)
        }
        return blocks
    }
}
