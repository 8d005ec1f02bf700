import { type ErrorCode, ToolturnError } from "../errors.js";
import { camelCase } from "../names.js";

type Exported = (...parameters: unknown[]) => unknown;

/** Gives the addon's or a wasm module's functions the same names, and the same errors. */
export function adopt(exports: object, backend: "native" | "wasm"): object {
  const functions = Object.entries(exports).map(([name, call]: [string, Exported]) => {
    const translating: Exported = (...parameters) => {
      try {
        return call(...parameters);
      } catch (error) {
        throw translated(error);
      }
    };
    return [camelCase(name), translating] as const;
  });
  return { ...Object.fromEntries(functions), backend };
}

function translated(error: unknown): unknown {
  if (!(error instanceof Error) || !error.message.startsWith('{"code":')) return error;
  const { code, message, needed } = JSON.parse(error.message) as {
    code: ErrorCode;
    message: string;
    needed: number | null;
  };
  return new ToolturnError(code, code === "bad_option" ? inJavaScript(message) : message, needed);
}

/** The core names options as JSON does. */
function inJavaScript(message: string): string {
  return message.replace(/(?<=`|known: |, )[a-z]+(_[a-z0-9]+)+(?=`|,|$)/g, (name) =>
    name === "base_url" ? "baseURL" : camelCase(name),
  );
}
