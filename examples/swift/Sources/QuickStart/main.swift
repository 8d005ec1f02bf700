import Toolturn

struct Lookup: Decodable { let id: String }

let getInvoice = Tool(
    "get_invoice", description: "Fetch one invoice. Use when the user asks what they owe.",
    inputSchema: ["id": .string("Such as inv_42")]
) { (input: Lookup) in
    guard input.id == "inv_42" else { throw ToolError("No invoice \(input.id).") }
    return ["amount_due": 120]
}
let agent = try Agent(model: "claude-opus-5-5", tools: [getInvoice])
print(try await agent.run("What do I owe on inv_42?").text ?? "")
