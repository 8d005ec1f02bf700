/** `toolturn/cloud`: Vertex and Bedrock, through the official SDK's client for each. */

import type { Fetch, RequestLike } from "../endpoint.js";
import { badOption } from "../errors.js";

/** An `AnthropicVertex`, an `AnthropicBedrock` or an `AnthropicBedrockMantle`. */
export interface CloudClient {
  readonly baseURL: string;
  readonly region?: string;
  readonly projectId?: string | null;
  post(path: string, options: SdkRequest): { asResponse(): Promise<Response> };
}

interface SdkRequest extends Pick<RequestLike, "body" | "headers" | "signal"> {
  maxRetries: number;
  fetchOptions: Pick<RequestLike, "redirect">;
}

/**
 * A `fetch` for an agent with a `platform` and no `baseURL`. The client signs each request and
 * unwraps AWS's stream framing. The body, the retries and all else stay toolturn's.
 */
export function sdkFetch(client: CloudClient): Fetch {
  const prefix = client.region === undefined ? "" : vertexPrefix(client.region, client.projectId);
  return async (path, { body, headers, signal, redirect }) => {
    if (!path.startsWith("/")) throw badOption("`sdkFetch` needs an agent with a `platform` and no `baseURL`");
    // The Messages endpoint's client has this step of the path in its base URL.
    const rest = /\/anthropic\/?$/.test(client.baseURL) ? path.replace(/^\/anthropic\//, "/") : path;
    try {
      // As bytes, the body is signed as it is. As text, the SDK would parse it and write it anew.
      const request = { body, headers, signal, maxRetries: 0, fetchOptions: { redirect } };
      return await client.post(prefix + rest, request).asResponse();
    } catch (error) {
      return responseOf(error);
    }
  };
}

function vertexPrefix(region: string, projectId: string | null | undefined): string {
  if (!projectId) throw badOption("the Vertex client needs a `projectId`");
  return `/projects/${encodeURIComponent(projectId)}/locations/${encodeURIComponent(region)}`;
}

/** The SDK throws on an error status. The core needs that as a response, to decide on a retry. */
function responseOf(thrown: unknown): Response {
  const { status, headers, error, message } = Object(thrown) as Record<string, unknown>;
  if (typeof status !== "number") throw thrown;
  const text = error === undefined ? String(message) : JSON.stringify(error);
  return new Response(text, { status, headers: headers as Headers });
}
