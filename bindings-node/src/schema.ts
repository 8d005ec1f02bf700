/** Schemas: plain JSON Schema, or any library that follows https://standardschema.dev. */

import type { Wire } from "./content.js";
import { badOption, messageOf, ToolError } from "./errors.js";

interface Issue {
  readonly message: string;
  readonly path?: readonly (PropertyKey | { readonly key: PropertyKey })[] | undefined;
}

type Verdict = { readonly value: unknown; readonly issues?: undefined } | { readonly issues: readonly Issue[] };

export interface StandardSchema<Output = unknown> {
  readonly "~standard": {
    readonly vendor: string;
    readonly validate: (value: unknown) => Verdict | Promise<Verdict>;
    readonly types?: { readonly output: Output } | undefined;
    readonly jsonSchema?: { readonly input: (options: { readonly target: "draft-2020-12" }) => Wire };
  };
}

export type JsonSchema = Wire & { readonly "~standard"?: never };
export type Schema<Output = unknown> = StandardSchema<Output> | JsonSchema;

function standard(schema: Schema | null | undefined): StandardSchema["~standard"] | undefined {
  return schema?.["~standard"];
}

/** The JSON Schema that the model sees and the core checks. */
export function toJsonSchema(schema: Schema, option: string, isStrict = false): Wire {
  const library = standard(schema);
  if (!library) return schema;
  const mend = "convert it with its library, or give a tool's JSON Schema as `jsonSchema`";
  if (!library.jsonSchema) throw badOption(`${option} is a ${library.vendor} schema with no JSON Schema: ${mend}`);
  try {
    // The draft's address would only cost tokens.
    const derived = { ...library.jsonSchema.input({ target: "draft-2020-12" }), $schema: undefined };
    return isStrict ? (JSON.parse(JSON.stringify(derived, fitToStrict)) as Wire) : derived;
  } catch (error) {
    throw badOption(`${option} has no JSON Schema (${messageOf(error)}): ${mend}`);
  }
}

/** Undoes what libraries write by themselves and the API's `strict` mode refuses. They still check it. */
function fitToStrict(_: string, value: unknown): unknown {
  const schema = value as Record<string, unknown> | null;
  if (Array.isArray(schema?.["oneOf"]) && !schema["anyOf"])
    return { ...schema, anyOf: schema["oneOf"], oneOf: undefined };
  if (schema?.["type"] === "object" && schema["properties"]) return { additionalProperties: false, ...schema };
  if (schema?.["type"] !== "integer") return value;
  const own = (bound: unknown) => (Math.abs(Number(bound)) === Number.MAX_SAFE_INTEGER ? undefined : bound);
  return { ...schema, minimum: own(schema["minimum"]), maximum: own(schema["maximum"]) };
}

/** A library's refusal, worded for the model. */
export class InvalidValue extends ToolError {}

/** Applies a library's own checks and transforms, which JSON Schema cannot all express. */
export async function validate(schema: Schema | null | undefined, value: unknown, what: string): Promise<unknown> {
  const library = standard(schema);
  if (!library) return value;
  const verdict = await library.validate(value);
  if (!verdict.issues) return verdict.value;
  throw new InvalidValue(`${what} is invalid: ${verdict.issues.map(describe).join("; ")}`);
}

function describe({ path, message }: Issue): string {
  const keys = path?.map((step) => String(typeof step === "object" ? step.key : step));
  return keys?.length ? `${keys.join(".")}: ${message}` : message;
}
