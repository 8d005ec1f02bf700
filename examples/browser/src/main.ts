/** Drives a bare `Conversation`, so that each step can be shown. An `Agent` would do all of this for you. */

import { backend, Conversation, type Step } from "toolturn";

import { options, post, runTool } from "./scenario.js";
import * as store from "./store.js";
import * as view from "./view.js";

view.byId("reset").addEventListener("click", () => {
  store.clear();
  location.reload();
});

const saved = store.load();
const conversation = saved ? Conversation.restore(saved.snapshot, options) : new Conversation(options);
const turns = saved?.turns ?? [];
let request: AbortController | undefined;
let timer: ReturnType<typeof setTimeout> | undefined;
let shownRevision = -1;

/** Does what the machine says until it waits or is done. Call it after every input. */
function advance(): void {
  let step: Step;
  do {
    step = conversation.poll();
    show(step);
    act(step);
  } while (step.type !== "wait" && step.type !== "done");
}

function act(step: Step): void {
  switch (step.type) {
    case "send":
      request = new AbortController();
      void exchange(step.attempt, step.body, request.signal);
      break;
    case "call":
      conversation.answer(step, runTool(step));
      break;
    case "checkpoint":
      save();
      conversation.saved();
      break;
    case "abort":
      if (step.attempt !== null) request?.abort();
      break;
    case "wait":
      clearTimeout(timer);
      if (step.deadline !== null) timer = setTimeout(advance, step.deadline - performance.now());
      break;
    case "done":
      clearTimeout(timer);
  }
}

async function exchange(attempt: number, body: Uint8Array<ArrayBuffer>, signal: AbortSignal): Promise<void> {
  try {
    const response = await post(body, signal);
    conversation.begin(attempt, response.status, response.headers);
    const reader = response.body?.getReader();
    for (let chunk; (chunk = (await reader?.read())?.value); advance()) conversation.feed(attempt, chunk);
    conversation.end(attempt);
  } catch (error) {
    conversation.fail(attempt, String(error));
  }
  advance();
}

function save(): void {
  const snapshot = conversation.snapshot();
  store.save({ snapshot, turns });
  view.showStatus(`Saved a snapshot of ${snapshot.length} bytes (${backend}).`);
}

function show(step: Step): void {
  view.showStep(step);
  for (const event of conversation.takeEvents()) {
    view.showEvent(event);
    if (event.type === "turn_end") turns.push(event.usage);
  }
  if (conversation.revision === shownRevision) return;
  shownRevision = conversation.revision;
  view.showHistory(JSON.parse(conversation.rawMessages()) as view.Message[]);
  view.showTurns(turns);
  view.showHeld(conversation.pending, (call, isApproved) => {
    if (isApproved) conversation.approve(call);
    else conversation.deny(call, "The user said no.");
    advance();
  });
}

view.byId("composer").addEventListener("submit", (event) => {
  event.preventDefault();
  const prompt = view.byId("prompt") as HTMLInputElement;
  if (prompt.value.trim() === "") return;
  conversation.say(prompt.value);
  prompt.value = "";
  save();
  advance();
});

conversation.setCheckpoints(true);
conversation.recover();
view.showStatus(saved ? `Resumed from a snapshot of ${saved.snapshot.length} bytes (${backend}).` : "");
advance();
