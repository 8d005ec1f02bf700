// Only compiled: the official SDK's clients and types fit.

import type { AnthropicBedrock, AnthropicBedrockMantle } from "@anthropic-ai/bedrock-sdk";
import type { Anthropic } from "@anthropic-ai/sdk";
import type { AnthropicVertex } from "@anthropic-ai/vertex-sdk";
import { Agent, repair } from "toolturn";
import { sdkFetch } from "toolturn/cloud";

export const borrow = (client: AnthropicBedrock | AnthropicBedrockMantle | AnthropicVertex) => sdkFetch(client);
export const mend = (messages: Anthropic.MessageParam[]): Anthropic.MessageParam[] => repair(messages).messages;
export const prompted = (system: Anthropic.TextBlockParam[]) => new Agent({ model: "m", system });
