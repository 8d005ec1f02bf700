import type { Usage } from "toolturn";

const KEY = "toolturn-example";

export interface Saved {
  snapshot: Uint8Array;
  /** For the chart, since a snapshot keeps only the totals. */
  turns: Usage[];
}

export function save({ snapshot, turns }: Saved): void {
  const bytes = btoa(Array.from(snapshot, (byte) => String.fromCharCode(byte)).join(""));
  localStorage.setItem(KEY, JSON.stringify({ bytes, turns }));
}

export function load(): Saved | undefined {
  const text = localStorage.getItem(KEY);
  if (text === null) return undefined;
  const { bytes, turns } = JSON.parse(text) as { bytes: string; turns: Usage[] };
  return { snapshot: Uint8Array.from(atob(bytes), (character) => character.charCodeAt(0)), turns };
}

export function clear(): void {
  localStorage.removeItem(KEY);
}
