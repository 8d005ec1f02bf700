// Pays an invoice, and survives being killed. Start it, kill it while it waits for the bank, and
// start it again in the same folder: it finishes, and does not pay twice.
import Foundation
import Toolturn

struct Invoice: Decodable { let id: String }

let saved = URL(fileURLWithPath: "conversation.snapshot")
let ledger = URL(fileURLWithPath: "ledger.txt")

func payments() throws -> String {
    guard FileManager.default.fileExists(atPath: ledger.path) else { return "" }
    return try String(contentsOf: ledger, encoding: .utf8)
}

let pay = Tool("pay", description: "Pay one invoice.", inputSchema: ["id": .string()]) {
    (invoice: Invoice) in
    try (payments() + "paid \(invoice.id)\n").write(to: ledger, atomically: true, encoding: .utf8)
    print("Waiting for the bank. Kill me now.")
    try await Task.sleep(nanoseconds: 30_000_000_000)
    return "Paid."
}
let listPayments = Tool("list_payments", description: "List the payments that were made.") {
    try payments()
}
let agent = try Agent(model: "claude-opus-5-5", tools: [pay, listPayments.idempotent()])

let conversation: Conversation
if FileManager.default.fileExists(atPath: saved.path) {
    conversation = try agent.restore(Data(contentsOf: saved))
} else {
    conversation = try agent.conversation()
    try conversation.say("Pay inv_42.")
}

if conversation.result?.stop != .endTurn {
    try await agent.run(
        conversation: conversation,
        checkpoint: { try $0.snapshot().write(to: saved, options: .atomic) })
}
print(conversation.result?.text ?? "")
