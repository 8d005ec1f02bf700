import Foundation
import XCTest

@testable import Toolturn

struct Lookup: Codable {
    let id: String
}

/// A list that tasks add to, and that a test can wait on.
final class Log<Entry: Sendable>: Sendable {
    private let locked = Locked<[Entry]>([])

    var entries: [Entry] { locked.with { $0 } }

    func add(_ entry: Entry) { locked.with { $0.append(entry) } }

    func waitForAny() async throws { try await eventually { !entries.isEmpty } }
}

func eventually(_ isTrue: () async -> Bool) async throws {
    for _ in 0..<6000 {
        if await isTrue() { return }
        try await Task.sleep(nanoseconds: 5_000_000)
    }
    throw ToolError("it never came true")
}

func sleepUntilCancelled() async throws -> String {
    try await Task.sleep(nanoseconds: 60_000_000_000)
    return "was not cancelled"
}

func lookupTool(
    _ name: String = "get",
    run: @escaping @Sendable (Lookup, ToolContext) async throws -> any Encodable = { _, _ in "ok" }
) -> Tool {
    Tool(name, description: "Fetch one invoice.", inputSchema: ["id": .string()], run: run)
}

/// A reply that calls the tools. The ids are `c0`, `c1` and so on.
func calling(_ names: String...) -> JSON {
    let calls: [JSON] = names.enumerated().map {
        ["name": .string($1), "id": "c\($0)", "input": ["id": "inv_\($0)"]]
    }
    return ["calls": .array(calls)]
}

func scripted(_ script: JSON, _ tools: Tool..., options: [Option] = []) throws -> (
    agent: Agent, model: ScriptedModel
) {
    let model = try ScriptedModel(script)
    return (try Agent(model: "m", tools: tools, options: options, transport: model), model)
}

extension Conversation {
    /// The `tool_result` blocks of the history.
    var results: [JSON] {
        get throws {
            let messages: [JSON] = try messages().decode()
            return messages.flatMap { $0["content"]?.array ?? [] }
                .filter { $0["type"] == "tool_result" }
        }
    }

    var resultTexts: [String] {
        get throws { try results.map { $0["content"]?.string ?? $0["content"]?.text ?? "" } }
    }
}

func failure(of body: () async throws -> Any) async throws -> any Error {
    let outcome: Any
    do {
        outcome = try await body()
    } catch {
        return error
    }
    throw ToolError("expected an error, and got \(outcome)")
}

func errorCode(of body: () async throws -> Any) async throws -> String? {
    (try await failure(of: body) as? ToolturnError)?.code
}

func stopped<Value>(_ body: () async throws -> Value) async throws -> RunResult {
    let error = try await failure(of: body)
    guard case ToolturnError.stopped(let result) = error else { throw error }
    return result
}

/// `XCTAssertEqual`, for values that take an `await`.
func expect<Value: Equatable>(
    _ actual: Value, _ expected: Value, file: StaticString = #filePath, line: UInt = #line
) {
    XCTAssertEqual(actual, expected, file: file, line: line)
}
