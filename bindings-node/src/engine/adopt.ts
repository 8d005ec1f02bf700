import { type ErrorCode, ToolturnError } from "../errors.js";
import { camelCase } from "../names.js";

type Exported = (...parameters: unknown[]) => unknown;

const READS_OPTIONS = new Set(["setup", "configure", "setEndpoint"]);

/** Gives the addon's or a wasm module's functions the same names, and the same errors. */
export function adopt(exports: object, backend: "native" | "wasm"): object {
  const functions = Object.entries(exports).map(([name, call]: [string, Exported]) => {
    const translating: Exported = (...parameters) => {
      try {
        return call(...parameters);
      } catch (error) {
        throw translated(error, READS_OPTIONS.has(camelCase(name)));
      }
    };
    return [camelCase(name), translating] as const;
  });
  return { ...Object.fromEntries(functions), backend };
}

function translated(error: unknown, namesOptions: boolean): unknown {
  if (!(error instanceof Error) || !error.message.startsWith('{"code":')) return error;
  const { code, message, needed } = JSON.parse(error.message) as {
    code: ErrorCode;
    message: string;
    needed: number | null;
  };
  return new ToolturnError(code, namesOptions ? inJavaScript(message) : message, needed);
}

/** The core names options as JSON does. A name in brackets is a tool's, and stays. */
function inJavaScript(message: string): string {
  return message.replace(/(?<=(?<!\()`|known: |, )[a-z]+(_[a-z0-9]+)+(?=`|,|$)/g, (name) =>
    name === "base_url" ? "baseURL" : camelCase(name),
  );
}
