import Foundation
import XCTest

@testable import Toolturn

final class ConformanceTests: XCTestCase {
    func testEveryScenario() throws {
        let folder = URL(fileURLWithPath: #filePath + "/../../../../tests/conformance").standardized
        let files = try FileManager.default.contentsOfDirectory(atPath: folder.path)
            .filter { $0.hasSuffix(".json") }
        XCTAssertFalse(files.isEmpty)
        for file in files {
            let data = try Data(contentsOf: folder.appendingPathComponent(file))
            var replay = Replay()
            let steps = try XCTUnwrap(JSONDecoder().decode(JSON.self, from: data)["steps"]?.array)
            for (number, step) in steps.enumerated() {
                var (gives, code): ((any Encodable)?, String?)
                do {
                    gives = try replay.perform(step)
                } catch let error as ToolturnError {
                    code = error.code
                }
                let place = "\(file), step \(number)"
                XCTAssertEqual(code, step["error"]?.string, place)
                XCTAssertEqual(try plain(gives), try plain(step["gives"]), place)
                let events = replay.conversation?.takeEvents() ?? []
                XCTAssertEqual(try plain(events), try plain(step["events"] ?? []), place)
            }
        }
        print("Replayed \(files.count) conformance scenarios.")
    }
}

/// A value's JSON without its null members, which `Encodable` leaves out.
private func plain(_ value: (any Encodable)?) throws -> JSON {
    func prune(_ json: JSON) -> JSON {
        if let items = json.array { return .array(items.map(prune)) }
        let members = json.members?.filter { $0.value != .null }
        return members.map { .object($0.map { JSON.Member($0.key, prune($0.value)) }) } ?? json
    }
    guard let value else { return .null }
    let encoder = JSONEncoder()
    encoder.keyEncodingStrategy = .convertToSnakeCase
    return prune(try JSONDecoder().decode(JSON.self, from: encoder.encode(value)))
}

private struct Replay {
    var conversation: Conversation?

    mutating func perform(_ step: JSON) throws -> (any Encodable)? {
        switch step["do"] {
        case "new":
            let messages = try step["messages"].map { try RawJSON($0.text) }
            conversation = try Conversation(options: step.options("options"), messages: messages)
        case "restore":
            let digits = Array(try step.get("snapshot") as String)
            let bytes = stride(from: 0, to: digits.count, by: 2).compactMap {
                UInt8(String(digits[$0...$0 + 1]), radix: 16)
            }
            conversation = try .restore(Data(bytes), options: step.options("options"))
        default: return try input(step, to: XCTUnwrap(conversation))
        }
        return nil
    }

    private func input(_ step: JSON, to it: Conversation) throws -> (any Encodable)? {
        var attempt: Attempt { get throws { Attempt(handle: try step.get("attempt")) } }
        var call: Call { get throws { try it.findCall(id: step.get("call")) } }
        let result = ToolResult(
            content: step["content"].map { $0.string.map { [.text($0)] } ?? $0.blocks } ?? [],
            isError: step["status"] == "error", isRunning: step["status"] == "running")
        switch step["do"] {
        case "say": return try it.say(result.content, interrupt: step["interrupt"] == true)
        case "poll": return try describe(it.poll(nowMs: step.get("now")))
        case "begin":
            try it.begin(attempt, status: step.get("status"), headers: step.get("headers"))
        case "feed": try it.feed(attempt, Data((step.get("data") as String).utf8))
        case "feed_event": try it.feedEvent(attempt, json: step.get("data"))
        case "end": try it.end(attempt)
        case "fail": try it.fail(attempt, reason: step.get("reason"))
        case "answer": try it.answer(call, with: result)
        case "replace_result": try it.replaceResult(of: step.get("call"), with: result)
        case "approve": try it.approve(call)
        case "hold": try it.hold(call)
        case "defer": try it.deferCall(call)
        case "aborted": try it.aborted(call)
        case "deny": try it.deny(call, reason: step["reason"]?.string ?? "")
        case "cancel": it.cancel()
        case "resume": try it.resume()
        case "recover": it.recover()
        case "saved": try it.saved()
        case "checkpoints": try it.setCheckpoints(step.get("on"))
        case "configure": try it.configure(step.options("changes"))
        case "charge":
            try it.charge(
                Usage(
                    inputTokens: step.get("input_tokens"), outputTokens: step.get("output_tokens"))
            )
        case "trim": return try it.trim(keep: step.get("keep"), summary: step["summary"]?.string)
        case "compact": try it.compact(instructions: step["instructions"]?.string ?? "")
        case "rewind": return try it.rewind(to: step.get("mark"))
        case "messages": return it.messages().text
        case "state":
            return [
                "usage": try plain(it.usage), "context_tokens": .int(it.contextTokens),
                "revision": .int(it.revision),
            ] as JSON
        case "snapshot": return it.snapshot().map { String(format: "%02x", $0) }.joined()
        default: XCTFail("unknown step \(step)")
        }
        return nil
    }

    private func describe(_ step: Step) throws -> JSON {
        func describe(_ type: JSON, _ call: Call) throws -> JSON {
            [
                "type": type, "id": .string(call.id), "name": .string(call.name),
                "toolset": try plain(call.toolset), "input": .string(call.input.text),
            ]
        }
        switch step {
        case .send(let attempt, let path, let headers, let body):
            return [
                "type": "send", "attempt": try plain(attempt.handle), "path": .string(path),
                "headers": try plain(headers),
                "body": .string(String(decoding: body, as: UTF8.self)),
            ]
        case .call(let call): return try describe("call", call)
        case .review(let call): return try describe("review", call)
        case .checkpoint: return ["type": "checkpoint"]
        case .abortAttempt(let attempt):
            return ["type": "abort", "attempt": try plain(attempt.handle)]
        case .abortCall(let call): return ["type": "abort", "call": try plain(call)]
        case .wait(let until): return ["type": "wait", "deadline": try plain(until)]
        case .done(let result):
            let details = result.usageDetails
            let requests = try details.requests.map {
                try plain($0.usage).setting("turn", .int($0.turn))
            }
            let usage = try plain(result.usage).setting("tools", plain(details.tools))
                .setting("requests", .array(requests))
            return ["type": "done", "result": try plain(result).setting("usage", usage)]
        }
    }
}

extension JSON {
    fileprivate var blocks: [Content] { (array ?? []).map(Content.block) }

    fileprivate func get<Value: Decodable>(_ key: String) throws -> Value {
        try RawJSON((self[key] ?? .null).text).decode()
    }

    fileprivate func options(_ key: String) -> [Option] {
        (self[key]?.members ?? []).map { Option($0.key, $0.value) }
    }
}
