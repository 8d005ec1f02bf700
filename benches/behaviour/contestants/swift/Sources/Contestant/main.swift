// toolturn's Swift agent.

import Toolturn

struct Order: Decodable { let id: Int64 }

func plain(_ name: String, run: @escaping @Sendable (ToolContext) async throws -> String) -> Tool {
    Tool(name, description: "A tool.", inputSchema: [:]) { (_: JSON, call) in
        print("ran \(name)")
        return try await run(call)
    }
}

let tools = [
    Tool("get_order", description: "A tool.", inputSchema: ["id": .integer()]) { (order: Order) in
        print("ran get_order \(order.id)")
        return "Order \(order.id) has shipped."
    },
    plain("fail") { _ in throw ToolError("") },
    plain("dump") { _ in String(repeating: "log line.\n", count: 500_000) },
    // A `String` cannot hold a lone surrogate: Swift itself replaces it here.
    plain("clip") { _ in String(decoding: "Thanks 😀".utf16.dropLast(), as: UTF16.self) },
    plain("hang") { call in
        try await Task.sleep(nanoseconds: 300_000_000)
        (call.context as? Conversation)?.cancel()
        try await Task.sleep(nanoseconds: 60_000_000_000)
        return "Slept."
    },
    try .fromDefinition(["type": "computer_toolset_20260801"]) { (_: JSON, _) in
        print("ran click")
        return "Clicked."
    },
    .server(["type": "web_search_20250305", "name": "web_search"]),
]

let agent = try Agent(model: "claude-opus-5-5", tools: tools)
let conversation = try agent.conversation()
for prompt in ["Where is my order?", "Go on."] {
    do {
        let result = try await agent.run(prompt, conversation: conversation, context: conversation)
        print("answer", result.text ?? "")
    } catch ToolturnError.stopped(let result) {
        if result.stop == .cancelled { continue }
        print("stop", result.stop)
    }
    break
}
