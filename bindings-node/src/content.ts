/** What goes into a message or a result, and its form on the way to `rust/content.rs`. */

import { ToolturnError } from "./errors.js";
import { stringify } from "./json.js";

export class Text {
  constructor(readonly text: string) {}
}

/** A JPEG, PNG, GIF or WebP image. */
export class Image {
  constructor(
    readonly data: Uint8Array,
    readonly mediaType: string,
  ) {}
}

/** A PDF, or plain text that the model can cite. */
export class Document {
  constructor(
    readonly data: Uint8Array,
    readonly mediaType: string,
    readonly title = "",
  ) {}
}

/** A passage that the model can cite. */
export class SearchResult {
  constructor(
    readonly source: string,
    readonly title: string,
    readonly text: string,
  ) {}
}

/** Any object in the API's own form, such as a `browser_state` block or a server tool. */
// eslint-disable-next-line @typescript-eslint/no-explicit-any -- Only `any` admits the SDK's interfaces.
export type Wire = Readonly<Record<string, any>>;
export type Block = Wire & { readonly type: string };
export type Part = string | Text | Image | Document | SearchResult | Block;
export type Content = string | readonly Part[];

const STATUSES = ["ok", "error", "running"] as const;
type Status = (typeof STATUSES)[number];

/** A result with explicit content. Any other value that a tool returns is sent as text or JSON text. */
export class ToolResult {
  readonly content: Content;
  readonly status: Status;

  constructor({ content = "", isError = false, status }: { content?: Content; isError?: boolean; status?: Status }) {
    this.content = content;
    this.status = status ?? (isError ? "error" : "ok");
  }

  get isError(): boolean {
    return this.status === "error";
  }
}

/** Return one from a tool whose result comes later, through `conversation.answer`. */
export class Deferred {
  // Without a member, every value would have this type.
  declare private readonly brand: never;
}

export type Body = [text: string, media: Uint8Array | undefined];
export type Output = [status: string, ...Body];

const badContent = (message: string) => new ToolturnError("bad_content", message);

export function encodeContent(content: Content): Body {
  if (typeof content === "string") return [content, undefined];
  if (!Array.isArray(content)) throw badContent("content must be a string or a list of parts");
  const parts = content.map(encodePart);
  const media = new Uint8Array(parts.reduce((length, { data }) => length + (data?.length ?? 0), 0));
  let offset = 0;
  const list = parts.map(({ kind, data, fields }) => {
    if (fields.some((field) => typeof field !== "string")) throw badContent(`a field of this ${kind} is no string`);
    if (data) media.set(data, offset);
    offset += data?.length ?? 0;
    return [kind, data?.length ?? 0, ...fields];
  });
  return [JSON.stringify(list), media];
}

function encodePart(part: Part): { kind: string; data?: Uint8Array; fields: unknown[] } {
  if (typeof part === "string") return { kind: "text", fields: [part] };
  if (part instanceof Text) return { kind: "text", fields: [part.text] };
  if (part instanceof SearchResult) return { kind: "search", fields: [part.source, part.title, part.text] };
  if (!isMedia(part)) return { kind: "block", fields: [stringify(part)] };
  if (!isBytes(part.data)) throw badContent("the data of an image or a document must be a Uint8Array");
  const title = part instanceof Document ? [part.title] : [];
  return { kind: title.length ? "document" : "image", data: part.data, fields: [part.mediaType, ...title] };
}

const isMedia = (value: unknown) => value instanceof Image || value instanceof Document;
const isPart = (value: unknown) => isMedia(value) || value instanceof Text || value instanceof SearchResult;

/** Unlike `instanceof`, this knows the arrays of another realm, such as a test runner's sandbox. */
export function isBytes(value: unknown): value is Uint8Array {
  return ArrayBuffer.isView(value) && Object.prototype.toString.call(value) === "[object Uint8Array]";
}

/** What a tool returned. Only the classes of this file are rich content, whatever a value looks like. */
export function encodeOutput(value: unknown): Output {
  if (typeof value === "string") return ["ok", value, undefined];
  if (value === undefined) return ["ok", "", undefined];
  if (value instanceof ToolResult) {
    if (!STATUSES.includes(value.status)) throw badContent(`a result's status is one of: ${STATUSES.join(", ")}`);
    return [value.status, ...encodeContent(value.content)];
  }
  if (isPart(value)) return ["ok", ...encodeContent([value])];
  if (Array.isArray(value) && value.some(isPart)) return ["ok", ...encodeContent(value as Part[])];
  if (isBytes(value)) throw badContent("bytes are no result: wrap them in an Image or a Document");
  return ["ok", stringify(value), undefined];
}
