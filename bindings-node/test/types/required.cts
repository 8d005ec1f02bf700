// Only compiled: CommonJS gets types too.

import { Agent } from "toolturn";

export const agent: Agent = new Agent({ model: "m" });
