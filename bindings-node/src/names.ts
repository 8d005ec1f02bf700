/** The core names things in snake case, and this package in camel case. */

import { badOption } from "./errors.js";

const camelNames = new Map<string, string>();

export function camelCase(name: string): string {
  let camel = camelNames.get(name);
  if (camel === undefined) {
    camel = name.replace(/_(.)/g, (_, letter: string) => letter.toUpperCase());
    // Error messages bring users' own names here, so the cache needs a bound.
    if (camelNames.size < 1000) camelNames.set(name, camel);
  }
  return camel;
}

/** Options under the core's names. Their values stay as they are. */
export function asOptions(object: object): Record<string, unknown> {
  const options = Object.entries(object).map(([name, value]: [string, unknown]) => {
    // JSON would turn these into the default without a word.
    if (typeof value === "function" || (typeof value === "number" && !Number.isFinite(value))) {
      throw badOption(`\`${name}\` cannot be ${typeof value === "number" ? String(value) : "a function"}`);
    }
    return [name.replace(/[A-Z]|(?<=[a-z])\d/g, (start) => `_${start.toLowerCase()}`), value] as const;
  });
  return Object.fromEntries(options);
}

/** Renames the members of the core's own objects, at any depth. What the model or the user named stays. */
export function camelKeys(value: unknown): unknown {
  if (typeof value !== "object" || value === null) return value;
  if (Array.isArray(value)) return value.map(camelKeys);
  const renamed: Record<string, unknown> = {};
  for (const name of Object.keys(value)) {
    renamed[camelCase(name)] = camelMember(name, (value as Record<string, unknown>)[name]);
  }
  return renamed;
}

function camelMember(name: string, value: unknown): unknown {
  if (typeof value !== "object") return value;
  switch (name) {
    case "input":
    case "output":
    case "block":
    case "stop_details":
      return value;
    case "tools":
      return Object.fromEntries(Object.entries(value as object).map(([tool, usage]) => [tool, camelKeys(usage)]));
    default:
      return camelKeys(value);
  }
}
