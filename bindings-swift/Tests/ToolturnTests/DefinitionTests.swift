import Foundation
import Toolturn
import XCTest

final class DefinitionTests: XCTestCase {
    enum Unit: String, CaseIterable {
        case kg, lb
    }

    func testASchemaReachesTheWireInTheOrderWritten() async throws {
        let schema: Schema = [
            "zeta": .string("A \"quoted\"\nline"),
            "unit": .cases(of: Unit.self).optional,
            "alpha": .array(of: ["count": .integer(minimum: 1)], maxItems: 3),
        ]
        let tool = Tool("t", description: "d", inputSchema: schema) { (input: JSON) in input }
        let (agent, model) = try scripted(["Hi."], tool)
        try await agent.run("Hi")
        let expected = """
            {"type":"object","properties":{\
            "zeta":{"type":"string","description":"A \\"quoted\\"\\nline"},\
            "unit":{"type":"string","enum":["kg","lb"]},\
            "alpha":{"type":"array","items":{"type":"object","properties":{\
            "count":{"type":"integer","minimum":1}},"required":["count"],\
            "additionalProperties":false},"maxItems":3}},\
            "required":["zeta","alpha"],"additionalProperties":false}
            """
        XCTAssertTrue(model.requests[0].contains(expected), model.requests[0])
    }

    func testTheCoreKnowsEveryOptionAndFlag() throws {
        let tool = lookupTool().approval().exclusive().idempotent().polls().cancellable().eager()
            .strict().timeoutMs(1).maxResultBytes(1000)
        let options: [Option] = [
            .model("m"), .dialect(.anthropic), .system(blocks: [["type": "text", "text": "Hi"]]),
            .tools([tool]), .withdrawn(["get"]), .toolChoice(.tool("get")),
            .disableParallelToolUse(), .maxTokens(9), .stream(false), .cache(false),
            .params(["temperature": 0.5]), .betas(["a", "b"]), .apiVersion("2026-10-21"),
            .maxTurns(2), .onLimit(.answer), .maxRepeats(2), .tokenBudget(9), .costBudget(1.5),
            .prices(input: 3, output: 15, cacheRead: 1, cacheWrite: 4, cacheWrite1h: 6),
            .deadlineMs(9), .maxRetries(1), .idleTimeoutMs(9), .abortGraceMs(9),
            .maxResultBytes(1000), .maxConcurrency(2), .output(["id": .string()]),
            .maxOutputRetries(1), .onFull(.trim), .maxHistoryBytes(99999), .maxDepth(99),
            .platform(.direct), .asyncTools(), .toolChanges(), .compaction(false), .resumption(),
            .threads(false),
        ]
        XCTAssertNoThrow(try Conversation(options: options))
    }

    func testBadInputIsRefusedByName() throws {
        func refuses(_ mention: String, _ body: () throws -> Any) {
            XCTAssertThrowsError(try body()) { XCTAssertTrue("\($0)".contains(mention), "\($0)") }
        }
        refuses("max_turns") { try Agent(model: "m", options: [.maxTurns(-1)], apiKey: "") }
        refuses("api_key") { try Agent(model: "m") }
        refuses("X-User") { try Agent(model: "m", apiKey: "", headers: ["X-User": "a\r\nb: c"]) }
        refuses("not JSON") { try RawJSON(#"1, "model": "other""#) }
        refuses("keep") { try Conversation(options: [.model("m")]).trim(keep: -1) }
        refuses("txet") { try ScriptedModel([["txet": "Hi"]]) }
        XCTAssertThrowsError(try Conversation.restore(Data("junk".utf8), options: [.model("m")])) {
            guard case ToolturnError.badSnapshot = $0 else { return XCTFail("\($0)") }
        }
    }

    func testChecksRepairsAndLints() throws {
        let broken = try RawJSON(
            """
            [{"role": "user", "content": "Hi"},
             {"role": "assistant", "content": [{"type": "tool_use", "id": "a", "name": "t", "input": {}}]},
             {"role": "user", "content": "Well?"}]
            """)
        XCTAssertEqual(try check(broken).map(\.rule), ["missing_result"])
        XCTAssertEqual(try repair(broken).changes.map(\.rule), ["missing_result"])
        XCTAssertEqual(try check(repair(broken).messages), [])
        let advice = try lint([Tool("t", description: "") { "ok" }])
        XCTAssertEqual(advice.map(\.code), ["no_description"])
    }
}
