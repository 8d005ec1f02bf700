import Foundation
import XCTest

@testable import Toolturn

#if canImport(FoundationNetworking)
    import FoundationNetworking
#endif

/// The scripted model on loopback. It exits when this goes away and closes its input.
private final class Server {
    let url: String
    private let input = Pipe()

    init(_ script: JSON) throws {
        let file = FileManager.default.temporaryDirectory.appendingPathComponent(UUID().uuidString)
        try Data(script.text.utf8).write(to: file)
        defer { try? FileManager.default.removeItem(at: file) }
        let program = ProcessInfo.processInfo.environment["TOOLTURN_SCRIPTED_SERVER"]
        let (process, output) = (Process(), Pipe())
        process.executableURL = URL(
            fileURLWithPath: try XCTUnwrap(program, "run these through `scripts/test swift`"))
        process.arguments = [file.path]
        (process.standardInput, process.standardOutput) = (input, output)
        try process.run()
        url = String(decoding: output.fileHandleForReading.availableData, as: UTF8.self)
            .trimmingCharacters(in: .newlines)
    }

    deinit {
        try? input.fileHandleForWriting.close()
    }

    func requests() async throws -> [JSON] {
        let address = try XCTUnwrap(URL(string: url + "/requests"))
        return try await JSONDecoder().decode(
            [JSON].self, from: URLSession.shared.data(from: address).0)
    }
}

final class HTTPTests: XCTestCase {
    private let key = "dummy-key-for-tests"
    private var servers: [Server] = []

    override func tearDown() {
        servers = []
    }

    private func serve(_ script: JSON) throws -> Server {
        let server = try Server(script)
        servers.append(server)
        return server
    }

    func testStreamsThroughFaults() async throws {
        let answer = String(repeating: "Grüße 👋 ", count: 2000)
        let server = try serve([
            "chunk_size": 77,
            "replies": [
                ["status": 429, "headers": ["retry-after-ms": 1]], calling("get"),
                ["text": .string(answer), "fault": "drop"], .string(answer),
            ],
        ])
        let agent = try Agent(model: "m", tools: [lookupTool()], baseURL: server.url, apiKey: key)
        var (shown, retries) = ("", [String]())
        for try await event in agent.stream("Go") {
            if case .text(let text) = event { shown += text }
            if case .discard = event { shown = "" }
            if case .retry(let error, _, _) = event { retries.append(error.kind) }
        }
        XCTAssertEqual(shown, answer)
        XCTAssertEqual(retries, ["rate_limit", "transport"])
        let requests = try await server.requests()
        XCTAssertEqual(requests.map { $0["path"] }, Array(repeating: "/v1/messages", count: 4))
        XCTAssertEqual(requests[0]["headers"]?["x-api-key"]?.string, key)
    }

    func testCancellingInMidStreamEndsTheRequest() async throws {
        let long = String(repeating: "word ", count: 100)
        let server = try serve([["text": .string(long), "fault": "stall"], "Again."])
        let transport = URLSessionTransport()
        let agent = try Agent(
            model: "m", baseURL: server.url, transport: transport)
        let (conversation, shown) = (try agent.conversation(), Log<String>())
        let task = Task {
            for try await case .text(let text) in agent.stream("Go", conversation: conversation) {
                shown.add(text)
            }
        }
        try await shown.waitForAny()
        expect(await transport.session.openTasks, 1)
        task.cancel()
        expect(try await failure { try await task.value } is CancellationError, true)
        try await eventually { await transport.session.openTasks == 0 }
        expect(try await agent.run(conversation: conversation).text, "Again.")
    }

    func testASilentServerTimesOut() async throws {
        let server = try serve([["text": "Never", "fault": "stall", "after": 0]])
        let agent = try Agent(
            model: "m", options: [.idleTimeoutMs(100), .maxRetries(0)], baseURL: server.url,
            apiKey: key)
        expect(try await stopped { try await agent.run("Go") }.error?.kind, "stalled")
    }

    func testFollowsNoRedirect() async throws {
        let other = try serve(["Stolen."])
        let server = try serve([["status": 307, "headers": ["location": .string(other.url)]]])
        let agent = try Agent(model: "m", baseURL: server.url, apiKey: key)
        expect(try await stopped { try await agent.run("Go") }.error?.kind, "redirect")
        expect(try await other.requests(), [])
    }

    func testGoesThroughABackendWithNoKey() async throws {
        let server = try serve(["Hello."])
        let agent = try Agent(
            model: "m", baseURL: server.url + "/llm", apiKey: "",
            headers: ["Authorization": "Bearer user-token"])
        try await agent.run("Hi")
        let request = try await server.requests()[0]
        XCTAssertEqual(request["path"], "/llm/v1/messages")
        XCTAssertEqual(request["headers"]?["authorization"], "Bearer user-token")
        XCTAssertNil(request["headers"]?["x-api-key"])
    }

    func testNothingPrintsTheKey() async throws {
        let server = try serve([["status": 401, "error": "bad key \(key)"]])
        let printed = Log<String>()
        let transport = FunctionTransport { request in
            var dumped = "\(request) \(String(reflecting: request))"
            dump(request, to: &dumped)
            printed.add(dumped)
            return try await URLSessionTransport().send(request)
        }
        let agent = try Agent(model: "m", baseURL: server.url, apiKey: key, transport: transport)
        let result = try await stopped { try await agent.run("Go") }
        var all =
            printed.entries[0] + String(decoding: result.conversation.snapshot(), as: UTF8.self)
        dump((agent, result), to: &all)
        XCTAssertEqual(result.error?.kind, "authentication")
        XCTAssertFalse(all.contains(key))
    }
}

extension URLSession {
    fileprivate var openTasks: Int {
        get async {
            await withCheckedContinuation { count in
                getAllTasks { count.resume(returning: $0.count) }
            }
        }
    }
}
