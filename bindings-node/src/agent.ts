import type { Content } from "./content.js";
import { Conversation } from "./conversation.js";
import { connect, type EndpointOptions, type Transport } from "./endpoint.js";
import { badOption } from "./errors.js";
import { type Options, Setup } from "./options.js";
import { Run, type RunOptions } from "./run.js";
import { Session } from "./session.js";
import { type EventStream, eventStream } from "./stream.js";
import type { Telemetry } from "./telemetry.js";
import { isDeclaration } from "./tool.js";
import type { ReturnedResult } from "./types.js";

export interface AgentOptions<Output = null, Context = unknown> extends Options<Output, Context>, EndpointOptions {
  /** From `openTelemetry` in `toolturn/otel`. */
  telemetry?: Telemetry | undefined;
}

export type StreamOptions<Context = unknown> = Omit<RunOptions<unknown, Context>, "onEvent">;

const RUN_OPTIONS = new Set(["conversation", "onEvent", "signal", "context", "parent", "checkpoint"]);

/** Options, tools and a transport. It is immutable, and runs any number of conversations at once. */
export class Agent<Output = null, Context = unknown> {
  readonly #options: AgentOptions<Output, Context>;
  readonly #setup: Setup;
  readonly #transport: Transport;

  constructor(options: AgentOptions<Output, Context>) {
    const { baseURL, apiKey, fetch, headers, dangerouslyAllowBrowser, telemetry, ...loop } = options;
    if (telemetry && typeof telemetry.start !== "function")
      throw badOption("`telemetry` must come from `openTelemetry()`");
    if (Array.isArray(loop.tools) && loop.tools.some(isDeclaration)) {
      throw badOption("each tool of an agent needs a handler: make it with `tool` or `Tool.fromDefinition`");
    }
    this.#options = { ...options };
    this.#setup = new Setup(loop);
    this.#transport = connect(this.#setup, { baseURL, apiKey, fetch, headers, dangerouslyAllowBrowser });
  }

  /** The options, less those that may hold a secret. */
  get options(): Omit<AgentOptions<Output, Context>, "apiKey" | "headers"> {
    const options = { ...this.#options };
    delete options.apiKey;
    delete options.headers;
    return options;
  }

  /** A new agent, with these options in place of this one's. */
  with(changes: Partial<AgentOptions<Output, Context>>): Agent<Output, Context> {
    return new Agent({ ...this.#options, ...changes });
  }

  /** An empty conversation, or one that starts from an existing history. */
  conversation({ messages }: { messages?: string | readonly object[] } = {}): Conversation {
    return new Conversation(Session.create(this.#setup, messages));
  }

  /** A conversation from a snapshot. */
  restore(snapshot: Uint8Array): Conversation {
    return new Conversation(Session.restore(this.#setup, snapshot));
  }

  /**
   * Runs the loop until the model answers, or a call needs approval or a result. Any other stop
   * rejects with `Stopped`. With no prompt, it resumes `options.conversation`.
   */
  run(prompt: Content | undefined, options?: RunOptions<Output, Context>): Promise<ReturnedResult<Output>>;
  run(options: RunOptions<Output, Context>): Promise<ReturnedResult<Output>>;
  async run(first: Content | object | undefined, second?: object): Promise<ReturnedResult> {
    const [prompt, options] = readArguments(first, second);
    return await this.#prepare(options).perform(this.#setup, prompt);
  }

  /** As `run`, as a stream of events whose last is `done`. Leaving it early cancels the run. */
  stream(prompt: Content | undefined, options?: StreamOptions<Context>): EventStream<Output>;
  stream(options: StreamOptions<Context>): EventStream<Output>;
  stream(first: Content | object | undefined, second?: object): EventStream {
    const [prompt, options] = readArguments(first, second);
    if (options.onEvent) throw badOption("a stream takes no `onEvent`: read its events");
    return eventStream((onEvent, closed) => {
      const run = this.#prepare({ ...options, onEvent });
      closed.addEventListener("abort", () => {
        run.leave(closed.reason);
      });
      return run.perform(this.#setup, prompt);
    });
  }

  #prepare(options: RunOptions): Run {
    const { conversation = this.conversation() } = options;
    if (!(conversation instanceof Conversation)) throw badOption("`conversation` must be a Conversation");
    return new Run(conversation, this.#transport, options, this.#options);
  }
}

function readArguments(first: Content | object | undefined, second: object = {}): [Content | undefined, RunOptions] {
  const isOptions = first === Object(first) && !Array.isArray(first);
  const options = isOptions ? (first as object) : second;
  const unknown = Object.keys(options).find((name) => !RUN_OPTIONS.has(name));
  if (unknown) throw badOption(`\`${unknown}\` is no option of a run; these are: ${[...RUN_OPTIONS].join(", ")}`);
  return [isOptions ? undefined : (first as Content | undefined), options];
}
