/** Node's choice between the addon and wasm. Only the CommonJS build has this file. */

import { adopt } from "./adopt.js";

/* eslint-disable @typescript-eslint/no-require-imports -- Which file exists is known only here. */

function loadAddon(): object | undefined {
  const wanted = process.env["TOOLTURN_BACKEND"];
  if (wanted === "wasm") return undefined;
  try {
    return adopt(require(`./toolturn.${process.platform}-${process.arch}.node`) as object, "native");
  } catch (error) {
    if (wanted === "native") throw error;
    return undefined;
  }
}

function loadWasm(): object {
  try {
    return adopt(require("./all-wasm.js") as object, "wasm");
  } catch (cause) {
    const platform = `${process.platform}-${process.arch}`;
    throw new Error(`this build of toolturn has no addon that loads on ${platform}, and no wasm`, { cause });
  }
}

export const engine = loadAddon() ?? loadWasm();
