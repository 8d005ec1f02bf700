import Foundation
import Toolturn

typealias Contestant = @Sendable () async throws -> String?

func toolturn(_ mock: Mock) throws -> Contestant {
    let tools = mock.workload.tools.map {
        Tool($0, description: toolDescription, inputSchema: inputSchema) { mock.runTool($0) }
    }
    let options: [Option] = [.maxTurns(1000), .stream(mock.workload.streams)]
    let agent = try Agent(model: "m", tools: tools, options: options, transport: mock)
    let listener: Agent.Listener = { event in
        if case .text(let text) = event, mock.workload.follows == "text" { mock.show(text) }
        if case .callInput(_, _, let text) = event { mock.show(text) }
    }
    let onEvent = mock.workload.follows.isEmpty ? nil : listener
    return { try await agent.run("Do the job.", onEvent: onEvent).text }
}

/// The whole process's CPU milliseconds a conversation, over 200 ms or more.
func round(_ contestant: Contestant, _ mock: Mock) async throws -> Double {
    let now = { Double(clock()) * 1000 / Double(CLOCKS_PER_SEC) }
    var (start, count) = (now(), 0.0)
    while now() - start < 200 {
        mock.verify(try await contestant())
        count += 1
    }
    return (now() - start) / count
}

let input = FileHandle.standardInput.readDataToEndOfFile()
for workload in try JSONDecoder().decode([Workload].self, from: input) {
    let mock = try await Mock(workload)
    let (ours, loop) = (try toolturn(mock), BareLoop(mock: mock))
    var best = (ours: Double.infinity, bare: Double.infinity)
    // A bare loop cannot decode input as it grows.
    let hasPeer = workload.follows != "input"
    for _ in 0..<5 {
        best.ours = min(best.ours, try await round(ours, mock))
        if hasPeer {
            best.bare = min(best.bare, try await round({ try await loop.run("Do the job.") }, mock))
        }
    }
    let peer = hasPeer ? String(format: "%.3f | %.2fx", best.bare, best.bare / best.ours) : "|"
    print("| Swift | \(workload.name) | \(String(format: "%.3f", best.ours)) | \(peer) |")
}
