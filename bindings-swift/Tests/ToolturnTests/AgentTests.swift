import Foundation
import XCTest

@testable import Toolturn

final class AgentTests: XCTestCase {
    func testRunsAToolAndGoesOnWithTheConversation() async throws {
        let get = lookupTool { input, context in
            ["id": input.id, "call": context.callId, "user": context.context as? String]
        }
        let (agent, model) = try scripted([calling("get"), "You owe $120.", "No."], get)
        let first = try await agent.run("What do I owe?", context: "ada")
        XCTAssertEqual(first.text, "You owe $120.")
        XCTAssertEqual(first.stop, "end_turn")
        XCTAssertEqual(first.usageDetails.requests.map(\.turn), [1, 2])
        XCTAssertEqual(
            try first.conversation.resultTexts, [#"{"call":"c0","id":"inv_0","user":"ada"}"#])

        expect(try await agent.run("More?", conversation: first.conversation).text, "No.")
        XCTAssertTrue(model.requests[2].contains("You owe $120."))
    }

    func testToolsAmongTheOptionsRunToo() async throws {
        let (agent, _) = try scripted(
            [calling("get", "find"), "Done."], lookupTool(), options: [.tools([lookupTool("find")])]
        )
        expect(try await agent.run("Go").conversation.resultTexts, ["ok", "ok"])
    }

    func testStreamGivesEventsInOrder() async throws {
        let (agent, _) = try scripted([calling("get"), "Done."], lookupTool())
        var types: [String] = []
        for try await event in agent.stream("Go") { types.append(event.type) }
        XCTAssertEqual(
            types,
            [
                "call_start", "call_input", "turn_end", "call_ready", "call_running", "call_result",
                "text", "turn_end", "done",
            ])
    }

    func testAnUnfinishedRunThrowsFromRunAndStream() async throws {
        let script: JSON = [calling("get").setting("repeat", "forever")]
        let (agent, _) = try scripted(script, lookupTool(), options: [.maxTurns(2)])
        let result = try await stopped { try await agent.run("Go") }
        XCTAssertEqual(result.stop, .maxTurns)
        XCTAssertEqual(result.pending.map(\.name), ["get"])

        var last = ""
        _ = try await stopped { for try await event in agent.stream("Go") { last = event.type } }
        XCTAssertEqual(last, "done")
    }

    func testCallsRunSideBySide() async throws {
        let started = Log<String>()
        let get = lookupTool { input, _ in
            started.add(input.id)
            try await eventually { started.entries.count == 3 }
            return input.id
        }
        let (agent, _) = try scripted([calling("get", "get", "get"), "Done."], get)
        expect(try await agent.run("Go").conversation.resultTexts, ["inv_0", "inv_1", "inv_2"])
    }

    func testAToolsErrorReachesTheModelAndTheHost() async throws {
        let failing = lookupTool { _, _ in throw ToolError("No such invoice.") }
        let mismatched = Tool("odd", description: "d", inputSchema: ["id": .string()]) {
            (input: [String: Int]) in input
        }
        let refused = lookupTool("photo") { _, _ in
            ToolResult(content: [.image(Data("text".utf8), mediaType: "image/png")])
        }
        let (agent, _) = try scripted(
            [calling("get", "odd", "photo"), "Sorry."], failing, mismatched, refused)
        let result = try await agent.run("Go")
        XCTAssertEqual(try result.conversation.results.map { $0["is_error"] }, [true, true, true])
        XCTAssertEqual(try result.conversation.resultTexts[0], "No such invoice.")
        XCTAssertTrue(try result.conversation.resultTexts[1].contains("at /id"))
        XCTAssertEqual(result.toolErrors["c0"] as? ToolError, ToolError("No such invoice."))
        XCTAssertEqual((result.toolErrors["c2"] as? ToolturnError)?.code, "bad_content")
    }

    func testApprovalSurvivesASnapshot() async throws {
        let paid = Log<String>()
        let pay = lookupTool("pay") { input, _ in
            paid.add(input.id)
            return "Paid."
        }
        .approval { (input: Lookup, _) in
            if input.id == "inv_2" { throw ToolError("The policy is offline.") }
            return input.id == "inv_1"
        }
        let (agent, _) = try scripted([calling("pay", "pay", "pay"), "Done."], pay)
        let held = try await agent.run("Pay")
        XCTAssertEqual(held.stop, .needsApproval)
        XCTAssertNil(held.text)
        XCTAssertEqual(held.pending.map(\.state), [.held, .held])

        let restored = try agent.restore(held.conversation.snapshot())
        try restored.approve(restored.findCall(id: "c1"))
        try restored.deny(restored.findCall(id: "c2"), reason: "Too much.")
        expect(try await agent.run(conversation: restored).text, "Done.")
        XCTAssertEqual(paid.entries, ["inv_0", "inv_1"])
        XCTAssertTrue(try restored.resultTexts[2].contains("Too much."))
    }

    func testADeferredCallIsAnsweredLater() async throws {
        let (agent, _) = try scripted([calling("get"), "Done."], lookupTool { _, _ in Deferred() })
        let waiting = try await agent.run("Go")
        XCTAssertEqual(waiting.stop, .needsResults)
        try waiting.conversation.answer(waiting.pending[0], with: Lookup(id: "late"))
        expect(try await agent.run(conversation: waiting.conversation).text, "Done.")
        XCTAssertEqual(try waiting.conversation.resultTexts, [#"{"id":"late"}"#])
    }

    func testNoToolStartsIfTheCheckpointFails() async throws {
        let ran = Log<Bool>()
        let get = lookupTool { _, _ in
            ran.add(true)
            return "ok"
        }
        let (agent, _) = try scripted([calling("get")], get)
        let error = try await failure {
            try await agent.run(
                "Go", checkpoint: { if !$0.pending.isEmpty { throw ToolError("Disk full.") } })
        }
        XCTAssertEqual(error as? ToolError, ToolError("Disk full."))
        XCTAssertEqual(ran.entries, [])
    }

    func testRewindEditsAndRegenerates() async throws {
        let (agent, model) = try scripted([calling("get"), "First.", "Second."], lookupTool())
        let conversation = try agent.conversation()
        let mark = try conversation.say("Tpyo")
        try await agent.run(conversation: conversation)
        XCTAssertEqual(try conversation.rewind(to: mark).map(\.name), ["get"])
        expect(try await agent.run("Typo", conversation: conversation).text, "Second.")
        XCTAssertFalse(model.requests[2].contains("Tpyo"))
    }

    func testSendsAPhoto() async throws {
        let photo = Data([0xFF, 0xD8, 0xFF, 0xE0] + (0..<300_000).map { UInt8($0 % 251) })
        let (agent, model) = try scripted(["A receipt."])
        try await agent.run([.image(photo, mediaType: "image/jpeg"), "What is this?"])
        XCTAssertTrue(model.requests[0].contains(photo.base64EncodedString()))
        let heic = try await errorCode {
            try await agent.run([.image(photo, mediaType: "image/heic")])
        }
        XCTAssertEqual(heic, "bad_content")
    }

    func testASubAgentIsChargedToItsParent() async throws {
        let (helper, _) = try scripted([["text": "Found.", "usage": ["output_tokens": 1000]]])
        let ask = lookupTool { _, context in try await helper.run("Look", parent: context).text }
        let (agent, _) = try scripted([calling("get"), "Done."], ask)
        let result = try await agent.run("Go")
        XCTAssertGreaterThan(result.usage.outputTokens, 1000)
        XCTAssertEqual(try result.conversation.resultTexts, ["Found."])
    }

    func testDispatchesToolsetsAndDecodesOutput() async throws {
        let bash = try Tool.fromDefinition(["type": "bash_20250124", "name": "bash"]) {
            (input: JSON, _) in input["command"]
        }
        let (agent, _) = try scripted(
            [["calls": [["name": "bash", "input": ["command": "ls"]]]], #"{"id": "inv_1"}"#], bash,
            .server(["type": "web_search_20250305", "name": "web_search"]),
            options: [.output(["id": .string()])])
        let result = try await agent.run("Go")
        XCTAssertEqual(try result.output?.decode(as: Lookup.self).id, "inv_1")
        XCTAssertEqual(try result.conversation.resultTexts, ["ls"])
    }

    func testSpeaksChatCompletions() async throws {
        let script: JSON = ["dialect": "openai-chat", "replies": [calling("get"), "Done."]]
        let (agent, model) = try scripted(script, lookupTool(), options: [.dialect(.openAIChat)])
        expect(try await agent.run("Go").text, "Done.")
        XCTAssertTrue(model.requests[1].contains("tool_call_id"))
    }

    func testTheModelGoesOnWhileABackgroundToolRuns() async throws {
        let model = try ScriptedModel([calling("get"), "Started.", "Finished."])
        let get = lookupTool { _, _ in
            try await eventually { model.requests.count == 2 }
            return "late result"
        }
        let agent = try Agent(
            model: "m", tools: [get.background()], options: [.asyncTools()], transport: model)
        expect(try await agent.run("Go").text, "Finished.")
        XCTAssertTrue(model.requests[2].contains("late result"))
    }

    func testOneAgentServesManyTasks() async throws {
        let (agent, _) = try scripted(
            ["stateless": true, "replies": [calling("get"), "Done."]], lookupTool())
        try await withThrowingTaskGroup(of: String?.self) { group in
            for _ in 0..<50 { group.addTask { try await agent.run("Go").text } }
            expect(try await group.reduce([]) { $0 + [$1] }, Array(repeating: "Done.", count: 50))
        }
    }
}
