import Foundation
import ToolturnBindings
import XCTest

@testable import Toolturn

final class CancellationTests: XCTestCase {
    private let started = Log<ToolContext>()

    private var slow: Tool {
        lookupTool("slow") { [started] _, context in
            started.add(context)
            return try await sleepUntilCancelled()
        }
    }

    func testCancellingTheTaskKeepsFinishedResultsAndSaves() async throws {
        let (agent, _) = try scripted([calling("get", "slow"), "Done."], lookupTool(), slow)
        let (conversation, saves) = (try agent.conversation(), Log<Data>())
        let task = Task {
            try await agent.run(
                "Go", conversation: conversation, checkpoint: { saves.add($0.snapshot()) })
        }
        try await started.waitForAny()
        try await eventually { conversation.pending.count == 1 }
        task.cancel()
        expect(try await failure { try await task.value } is CancellationError, true)
        XCTAssertTrue(started.entries[0].isCancelled)

        let restored = try agent.restore(XCTUnwrap(saves.entries.last))
        XCTAssertEqual(restored.result?.stop, .cancelled)
        expect(try await agent.run(conversation: restored).text, "Done.")
        XCTAssertEqual(try restored.results.map { $0["is_error"] }, [nil, true])
        XCTAssertEqual(started.entries.count, 1)
    }

    func testASaveThatHangsDoesNotHangACancelledRun() async throws {
        let (agent, _) = try scripted([calling("get")], lookupTool(), options: [.abortGraceMs(10)])
        let ended = Log<String>()
        let hang: Agent.Checkpoint = {
            $0.cancel()
            ended.add(try await sleepUntilCancelled())
        }
        expect(try await stopped { try await agent.run("Go", checkpoint: hang) }.stop, .cancelled)
        XCTAssertEqual(ended.entries, [])
    }

    func testLeavingAStreamFreesTheConversationForTheNextRun() async throws {
        let (agent, _) = try scripted([calling("slow"), "Done."], slow)
        let conversation = try agent.conversation()
        for try await event in agent.stream("Go", conversation: conversation) {
            if case .callRunning = event { break }
        }
        expect(try await agent.run("Never mind", conversation: conversation).text, "Done.")
        XCTAssertEqual(try conversation.results.map { $0["is_error"] }, [true])
    }

    func testACancelledStreamThrows() async throws {
        let (agent, _) = try scripted([calling("slow")], slow)
        let task = Task { for try await _ in agent.stream("Go") {} }
        try await started.waitForAny()
        task.cancel()
        expect(try await failure { try await task.value } is CancellationError, true)
    }

    func testAnotherTaskCanCancelButNotRun() async throws {
        let (agent, _) = try scripted([calling("slow")], slow)
        let conversation = try agent.conversation()
        let task = Task { try await agent.run("Go", conversation: conversation) }
        try await started.waitForAny()
        expect(
            try await errorCode { try await agent.run("Me", conversation: conversation) }, "busy")
        conversation.cancel()
        expect(try await stopped { try await task.value }.stop, .cancelled)
    }

    func testAMessageInterruptsACancellableTool() async throws {
        let (agent, model) = try scripted([calling("slow"), "Stopped."], slow.cancellable())
        let conversation = try agent.conversation()
        let task = Task { try await agent.run("Go", conversation: conversation) }
        try await started.waitForAny()
        try conversation.say("Wait!", interrupt: true)
        expect(try await task.value.text, "Stopped.")
        XCTAssertTrue(model.requests[1].contains("Wait!"))
    }

    func testATimeoutAbortsTheToolAndItsSubAgent() async throws {
        let (helper, _) = try scripted([["text": "Thinking it over", "fault": "stall"]])
        let stops = Log<Stop>()
        let ask = lookupTool { _, context in
            let detached = Task.detached { try await helper.run("Look", parent: context) }
            stops.add(try await stopped { try await detached.value }.stop)
            throw CancellationError()
        }
        let (agent, _) = try scripted([calling("get"), "Done."], ask.timeoutMs(20))
        var statuses: [Outcome] = []
        for try await case .callResult(_, _, _, let status, _, _, _) in agent.stream("Go") {
            statuses.append(status)
        }
        XCTAssertEqual(statuses, [.timedOut])
        XCTAssertEqual(stops.entries, [.cancelled])
    }

    func testAToolThatIgnoresItsAbortDoesNotHangTheRun() async throws {
        let endless = Task { try await sleepUntilCancelled() }
        defer { endless.cancel() }
        let deaf = lookupTool { _, _ in try await endless.value }.timeoutMs(10)
        let (agent, _) = try scripted([calling("get")], deaf, options: [.abortGraceMs(10)])
        expect(try await stopped { try await agent.run("Go") }.error?.kind, "tool_unresponsive")
    }

    func testRunsLeaveNoConversationBehind() async throws {
        let (agent, _) = try scripted(
            ["stateless": true, "replies": [calling("get"), "Done."]], lookupTool())
        let before = liveMachines()
        for _ in 0..<10 {
            try await agent.run("Go")
            for try await _ in agent.stream("Go") { break }
        }
        try await eventually { liveMachines() <= before }
    }
}
