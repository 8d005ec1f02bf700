/** Everything that touches the page. Text goes in as text nodes, never as HTML. */

import type { MachineEvent, PendingCall, Step, Usage } from "toolturn";

export const byId = (id: string): HTMLElement => document.getElementById(id) as HTMLElement;

function element(tag: string, className: string, ...children: (Node | string)[]): HTMLElement {
  const made = Object.assign(document.createElement(tag), { className });
  made.append(...children);
  return made;
}

const entry = (kind: string, title: string, ...content: (Node | string)[]) =>
  element("div", `entry ${kind}`, element("b", "", title), ...content);

function scrollDown(id: string): void {
  byId(id).scrollTop = byId(id).scrollHeight;
}

type Block =
  | { type: "text"; text: string }
  | { type: "tool_use"; name: string; input: Record<string, string> }
  | { type: "tool_result"; content: string; is_error?: boolean };

export interface Message {
  role: string;
  content: string | Block[];
}

function blockEntry(role: string, block: Block): HTMLElement {
  if (block.type === "text") return entry(role, role, block.text);
  if (block.type === "tool_result") return entry("result", block.is_error ? "error" : "result", block.content);
  const fields = Object.entries(block.input).map(([key, value]) => `${key}: ${value}`);
  return entry("call", block.name, fields.join("\n"));
}

export function showHistory(messages: Message[]): void {
  const entries = messages.flatMap(({ role, content }) =>
    typeof content === "string" ? entry(role, role, content) : content.map((block) => blockEntry(role, block)),
  );
  byId("history").replaceChildren(...entries);
  scrollDown("transcript");
}

/** Shows the reply in progress. Each event adds its own text and no more, so this is linear. */
export function showEvent(event: MachineEvent): void {
  const live = byId("live");
  const last = live.lastElementChild as HTMLElement | null;
  if (event.type === "text") {
    (last?.matches(".assistant") ? last : live.appendChild(entry("assistant", "assistant"))).append(event.text);
  } else if (event.type === "call_start") {
    live.append(entry("call", event.name));
  } else if (event.type === "call_input" && last) {
    const path = event.path.join(".");
    if (last.dataset["path"] !== path) last.append(`${last.dataset["path"] ? "\n" : ""}${path}: `);
    last.dataset["path"] = path;
    last.append(event.text);
  } else if (event.type === "turn_end" || event.type === "discard") {
    live.replaceChildren();
  }
  scrollDown("transcript");
}

export function showHeld(calls: PendingCall[], decide: (call: PendingCall, isApproved: boolean) => void): void {
  const button = (call: PendingCall, isApproved: boolean) => {
    const made = element("button", isApproved ? "primary" : "", isApproved ? "Approve" : "Deny");
    made.addEventListener("click", () => decide(call, isApproved));
    return made;
  };
  const held = calls.filter(({ state }) => state === "held");
  byId("held").replaceChildren(
    ...held.map((call) => entry("held", `${call.name} needs approval`, button(call, true), button(call, false))),
  );
  scrollDown("transcript");
}

function detailOf(step: Step): string {
  if (step.type === "send") return `attempt ${step.attempt}, ${step.body.length} bytes`;
  if (step.type === "call") return step.name;
  return step.type === "done" ? step.result.stop : "";
}

export function showStep(step: Step): void {
  const steps = byId("steps");
  // Every chunk ends in a wait; one line stands for them all.
  if (step.type === "wait" && steps.lastElementChild?.className === "wait") return;
  steps.append(element("li", step.type, element("b", "", step.type), detailOf(step)));
  scrollDown("steps");
}

export function showTurns(turns: Usage[]): void {
  const inputOf = (usage: Usage) => usage.inputTokens + usage.cacheReadTokens + usage.cacheWriteTokens;
  const most = Math.max(1, ...turns.flatMap((usage) => [inputOf(usage), usage.outputTokens]));
  const bar = (kind: string, tokens: number) => {
    const made = element("div", `bar ${kind}`, String(tokens));
    made.style.setProperty("--share", String(tokens / most));
    made.title = `${tokens} ${kind} tokens`;
    return made;
  };
  const column = (usage: Usage, index: number) => {
    const label = element("span", "", `turn ${index + 1}`);
    return element("div", "turn", bar("input", inputOf(usage)), bar("output", usage.outputTokens), label);
  };
  byId("chart").replaceChildren(...turns.map(column));
}

export function showStatus(text: string): void {
  byId("status").textContent = text;
}
