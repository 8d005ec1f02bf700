// Plays the workloads that main.py asks for.

import Foundation
import Toolturn

func makeAgent(_ mock: Mock) throws -> Agent {
    let (work, about) = (mock.work, "Look something up. Use when the user asks about it.")
    let schema = Schema(.raw(try RawJSON(work.schema)))
    let tools = work.tools.map {
        Tool($0, description: about, inputSchema: schema) { mock.runTool($0) }
    }
    return try Agent(
        model: "claude-opus-5-5", tools: tools,
        options: [.maxTurns(10_000), .stream(work.streams)],
        baseURL: work.url.isEmpty ? nil : work.url, apiKey: "dummy",
        transport: work.url.isEmpty ? mock : nil)
}

func converse(_ agent: Agent, _ mock: Mock) async throws {
    let showsText = mock.work.follows == "text"
    let show: Agent.Listener = { event in
        if case .text(let text) = event, showsText { mock.note { $0.shown += text } }
        if case .callInput(_, _, let text) = event { mock.note { $0.shown += text } }
    }
    let save: Agent.Checkpoint = { conversation in
        if !conversation.snapshot().isEmpty { mock.note { $0.saves += 1 } }
    }
    let result = try await agent.run(
        "Do the job.", checkpoint: mock.work.saves > 0 ? save : nil,
        onEvent: mock.work.follows.isEmpty ? nil : show)
    mock.verify(result.text)
}

/// The CPU milliseconds of a job, over as many as fit in `budget`.
func round(_ mock: Mock, budget: Double) async throws -> Double {
    let (agent, history) = (try makeAgent(mock), try RawJSON(mock.work.history))
    let imported = try agent.conversation(messages: history)
    let snapshot = imported.snapshot()
    let now = { Double(clock()) * 1000 / Double(CLOCKS_PER_SEC) }
    var (start, jobs, count, conversation) = (now(), 0.0, 0, Conversation?.none)
    while now() - start < budget {
        switch mock.work.job {
        case "run": try await converse(mock.work.fresh ? makeAgent(mock) : agent, mock)
        case "import": conversation = try agent.conversation(messages: history)
        case "snapshot": conversation = try agent.restore(imported.snapshot())
        case "trim":
            conversation = try agent.restore(snapshot)
            _ = try conversation?.trim(keep: 1)
        case "check": count = try check(history).count
        default: count = try repair(history).changes.count
        }
        jobs += 1
    }
    let time = (now() - start) / jobs
    struct Message: Decodable {}
    count = try conversation?.messages().decode(as: [Message].self).count ?? count
    precondition(count == mock.work.count, "wrong count")
    return time
}

var loaded: (path: Substring, mock: Mock)?
while let words = readLine()?.split(separator: " ", maxSplits: 1) {
    if loaded?.path != words[1] { loaded = (words[1], try Mock(path: String(words[1]))) }
    let time = try await round(loaded!.mock, budget: Double(words[0])!)
    FileHandle.standardOutput.write(Data("\(time)\n".utf8))
}
