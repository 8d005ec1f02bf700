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
const OK = STATUSES.indexOf("ok");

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

export type Body = [text: string, parts: Uint8Array | undefined];
export type Output = [status: number, ...Body];

const badContent = (message: string) => new ToolturnError("bad_content", message);

export function encodeContent(content: Content): Body {
  if (typeof content === "string") return [content, undefined];
  if (!Array.isArray(content)) throw badContent("content must be a string or a list of parts");
  const parts = content.map(encodePart);
  const size = (fields: Uint8Array[]) => fields.reduce((sum, field) => sum + 4 + field.length, 1);
  const bytes = new Uint8Array(parts.reduce((sum, [, ...fields]) => sum + size(fields), 0));
  const view = new DataView(bytes.buffer);
  let offset = 0;
  for (const [kind, ...fields] of parts) {
    bytes[offset++] = kind;
    for (const field of fields) {
      view.setUint32(offset, field.length, true);
      bytes.set(field, offset + 4);
      offset += 4 + field.length;
    }
  }
  return ["", bytes];
}

const KIND = { text: 0, image: 1, document: 2, searchResult: 3, block: 4 };
const NOTHING = new Uint8Array();
const encoder = new TextEncoder();

function utf8(field: unknown): Uint8Array {
  if (typeof field !== "string") throw badContent("a text field of this part is no string");
  return encoder.encode(field);
}

function encodePart(part: Part): [kind: number, Uint8Array, Uint8Array, Uint8Array] {
  if (typeof part === "string") return [KIND.text, utf8(part), NOTHING, NOTHING];
  if (part instanceof Text) return [KIND.text, utf8(part.text), NOTHING, NOTHING];
  if (part instanceof SearchResult) return [KIND.searchResult, utf8(part.source), utf8(part.title), utf8(part.text)];
  if (!isMedia(part)) return [KIND.block, utf8(stringify(part)), NOTHING, NOTHING];
  if (!isBytes(part.data)) throw badContent("the data of an image or a document must be a Uint8Array");
  if (part instanceof Document) return [KIND.document, utf8(part.mediaType), utf8(part.title), part.data];
  return [KIND.image, utf8(part.mediaType), NOTHING, part.data];
}

/** The text of a message or a result, less its media. */
export function textOf([text, parts]: Body): string {
  if (!parts) return text;
  const view = new DataView(parts.buffer);
  const texts = [];
  let offset = 0;
  const field = () => parts.subarray(offset + 4, (offset += 4 + view.getUint32(offset, true)));
  while (offset < parts.length) {
    const [kind, first] = [parts[offset++], field(), field(), field()];
    if (kind === KIND.text) texts.push(new TextDecoder().decode(first));
  }
  return texts.join("\n");
}

const isMedia = (value: unknown) => value instanceof Image || value instanceof Document;
const isPart = (value: unknown) => isMedia(value) || value instanceof Text || value instanceof SearchResult;

/** Unlike `instanceof`, this knows the arrays of another realm, such as a test runner's sandbox. */
export function isBytes(value: unknown): value is Uint8Array {
  return ArrayBuffer.isView(value) && Object.prototype.toString.call(value) === "[object Uint8Array]";
}

/** What a tool returned. Only the classes of this file are rich content, whatever a value looks like. */
export function encodeOutput(value: unknown): Output {
  if (typeof value === "string") return [OK, value, undefined];
  if (value === undefined) return [OK, "", undefined];
  if (value instanceof ToolResult) {
    if (!STATUSES.includes(value.status)) throw badContent(`a result's status is one of: ${STATUSES.join(", ")}`);
    return [STATUSES.indexOf(value.status), ...encodeContent(value.content)];
  }
  if (isPart(value)) return [OK, ...encodeContent([value])];
  if (Array.isArray(value) && value.some(isPart)) return [OK, ...encodeContent(value as Part[])];
  if (value instanceof Deferred) throw badContent("a `Deferred` is no result: give the result itself");
  if (isBytes(value)) throw badContent("bytes are no result: wrap them in an Image or a Document");
  return [OK, stringify(value), undefined];
}
