/** The functions of `rust/mcp.rs`. The build writes the module that loads them. */

export const mcp: {
  mcpTools(listed: string, prefix: string, allow: string): string;
  mcpArguments(input: string, keys: string): string;
  mcpOutput(result: string): string;
  mcpFailure(reason: string): string;
};
