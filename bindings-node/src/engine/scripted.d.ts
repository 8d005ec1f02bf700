/** The functions of `rust/scripted.rs`. The build writes the module that loads them. */

export const scripted: {
  script(script: string): number;
  respond(model: number, request: Uint8Array): Uint8Array;
  freeScript(model: number): void;
};
