/** JSON that loses no digits: an integer too large for a `number` is a `bigint`. */

export type Json = null | boolean | number | bigint | string | Json[] | JsonObject;
export interface JsonObject {
  [key: string]: Json;
}

type Container = Record<string, unknown>;

const STRING_OR_NUMBER = /"[^"\\]*(?:\\.[^"\\]*)*"|-?\d[\d.eE+-]*/g;

/** Past this, an exponent would cost far more memory than its text, so the number stays text. */
const MAX_EXPONENT = 1000;

const isLarge = (value: unknown): value is number =>
  typeof value === "number" && Math.abs(value) > Number.MAX_SAFE_INTEGER;

const isContainer = (value: unknown): value is Container => typeof value === "object" && value !== null;

/** Whether `test` holds for the value or anything in it. Past `depth` levels, and so in a cycle, it does. */
function holds(value: unknown, test: (value: unknown) => boolean, depth = 64): boolean {
  if (test(value)) return true;
  if (!isContainer(value)) return false;
  if (depth === 0) return true;
  if (Array.isArray(value)) {
    for (const item of value) if (holds(item, test, depth - 1)) return true;
  } else {
    for (const key in value) if (holds(value[key], test, depth - 1)) return true;
  }
  return false;
}

/** With `forwardable`, `JSON.stringify` writes those integers as strings, where it would throw. */
export function parse(text: string, forwardable = false): unknown {
  const value: unknown = JSON.parse(text);
  if (!holds(value, isLarge)) return value;
  // Node 20 does not show a reviver the source, so a second reading has every number as its text.
  const quoted = text.replace(STRING_OR_NUMBER, (token) => (token.startsWith('"') ? token : `"${token}"`));
  return restoreDigits(value, JSON.parse(quoted), forwardable);
}

function restoreDigits(value: unknown, literals: unknown, forwardable: boolean): unknown {
  if (isLarge(value)) return exactly(literals as string, value);
  if (!isContainer(value)) return value;
  for (const key of Object.keys(value)) {
    value[key] = restoreDigits(value[key], (literals as Container)[key], forwardable);
  }
  if (forwardable && !("toJSON" in value) && Object.values(value).some((it) => typeof it === "bigint")) {
    Object.defineProperty(value, "toJSON", { value: withBigintsAsText });
  }
  return value;
}

function withBigintsAsText(this: Container): unknown {
  const asText = (value: unknown) => (typeof value === "bigint" ? value.toString() : value);
  if (Array.isArray(this)) return this.map(asText);
  return Object.fromEntries(Object.entries(this).map(([key, value]) => [key, asText(value)]));
}

/** `6.022e23` is a float that a `number` holds as written, and stays one. */
function exactly(literal: string, rounded: number): number | bigint | string {
  const { digits, exponent } = decimal(literal);
  const isFloat = /[eE]/.test(literal) && decimal(rounded.toExponential()).digits === digits;
  if (isFloat || exponent < 0) return rounded;
  return exponent > MAX_EXPONENT && /[eE]/.test(literal) ? literal : BigInt(digits) * 10n ** BigInt(exponent);
}

/** A number as its significant digits, times a power of ten. */
function decimal(literal: string): { digits: string; exponent: number } {
  const [mantissa = "", power = "0"] = literal.split(/[eE]/);
  const [whole = "", fraction = ""] = mantissa.split(".");
  const all = (whole + fraction).replace(/^(-?)0+/, "$1");
  let length = all.length;
  while (all[length - 1] === "0") length--;
  return { digits: all.slice(0, length), exponent: Number(power) - fraction.length + all.length - length };
}

/** What a `toJSON` gives is not known beforehand, unless it is a date's. */
const needsReplacer = (value: unknown) =>
  isContainer(value)
    ? value instanceof Map || value instanceof Set || ("toJSON" in value && !(value instanceof Date))
    : typeof value === "bigint";

/** `JSON.stringify`, which also writes a `bigint` as its digits, a `Map` as an object and a `Set` as a list. */
export function stringify(value: unknown): string {
  let marker: string | undefined;
  function replacer(this: Container, key: string, member: unknown): unknown {
    const original = this[key];
    if (isContainer(original) && original["toJSON"] === withBigintsAsText) return original;
    if (member instanceof Map) return Object.fromEntries(member);
    if (member instanceof Set) return [...member];
    if (typeof member !== "bigint") return member;
    // No text can pose as a number, since none can know the marker.
    marker ??= crypto.getRandomValues(new Uint32Array(4)).join("x");
    return marker + member.toString();
  }
  // A replacer makes `JSON.stringify` several times slower.
  const text = JSON.stringify(value, holds(value, needsReplacer) ? replacer : undefined) as string | undefined;
  if (text === undefined) throw new TypeError(`a value of type ${typeof value} cannot be written as JSON`);
  return marker === undefined ? text : text.replace(new RegExp(`"${marker}(-?\\d+)"`, "g"), "$1");
}

/** JSON text as it is, and any other value as JSON text. */
export function asJsonText(value: unknown): string {
  return typeof value === "string" ? value : stringify(value);
}
