/** `toolturn/mcp`: the tools of an MCP server, through a client of the official SDK. */

import { type Part, ToolResult } from "../content.js";
import { mcp } from "../engine/mcp.js";
import { badOption, messageOf, requireType } from "../errors.js";
import { type JsonObject, parse } from "../json.js";
import type { JsonSchema } from "../schema.js";
import { Tool, type ToolContext, type ToolFlags } from "../tool.js";

/** A connected `Client` of `@modelcontextprotocol/client`. */
export interface McpClient {
  listTools(params?: { cursor: string }): Promise<{ tools: object[]; nextCursor?: string | undefined }>;
  callTool(
    params: { name: string; arguments: Record<string, unknown> },
    options: { signal: AbortSignal; timeout: number },
  ): Promise<object>;
}

/** Each tool gets these flags and no others, whatever the server hints. */
export interface McpOptions<Context = unknown> extends ToolFlags<JsonObject, Context> {
  /** Starts each name, to keep the tools of several servers apart. */
  prefix?: string;
  /** The only tools to offer, by their names on the server. */
  allow?: readonly string[] | undefined;
}

interface Mapped {
  name: string;
  mcp_name: string;
  description: string;
  input_schema: JsonSchema;
  keys: Record<string, string>;
}

const MAX_PAGES = 1000;
/** The longest that a timer can wait. The SDK's own minute would overrule `timeoutMs`. */
const NO_TIMEOUT = 2 ** 31 - 1;

/** Lists the server's tools, once. */
export async function mcpTools<Context = unknown>(
  client: McpClient,
  { prefix = "", allow, ...flags }: McpOptions<Context> = {},
): Promise<Tool<JsonObject, Context>[]> {
  requireType(prefix, "string", "`prefix`");
  const listed = JSON.stringify(await listAll(client));
  const mapped = JSON.parse(mcp.mcpTools(listed, prefix, JSON.stringify(allow ?? null))) as Mapped[];
  return mapped.map((tool) => {
    const { name, description, input_schema: inputSchema } = tool;
    const run = (_: JsonObject, context: ToolContext) => call(client, tool, context);
    return new Tool<JsonObject, Context>({ ...flags, name, description, inputSchema, run });
  });
}

async function listAll(client: McpClient): Promise<object[]> {
  const pages: object[][] = [];
  let cursor: string | undefined;
  while (pages.length < MAX_PAGES) {
    const page = await client.listTools(cursor === undefined ? undefined : { cursor });
    pages.push(page.tools);
    cursor = page.nextCursor;
    if (cursor === undefined) return pages.flat();
  }
  throw badOption(`the MCP server's list of tools does not end within ${String(MAX_PAGES)} pages`);
}

async function call(client: McpClient, tool: Mapped, { rawInput, signal }: ToolContext): Promise<ToolResult> {
  const input = parse(mcp.mcpArguments(rawInput, JSON.stringify(tool.keys))) as JsonObject;
  JSON.stringify(input, refuseBigint);
  let result: object;
  try {
    result = await client.callTool({ name: tool.mcp_name, arguments: input }, { signal, timeout: NO_TIMEOUT });
  } catch (cause) {
    throw new Error(mcp.mcpFailure(messageOf(cause)), { cause });
  }
  const output = JSON.parse(mcp.mcpOutput(JSON.stringify(result))) as { parts: Part[]; is_error: boolean };
  return new ToolResult({ content: output.parts, isError: output.is_error });
}

/** The SDK cannot write one, and a rounded id could name the wrong record. */
function refuseBigint(_: string, value: unknown): unknown {
  if (typeof value !== "bigint") return value;
  throw new RangeError(`The tool did not run: ${String(value)} is too large for this MCP client to send exactly.`);
}
