/** The functions of `rust/review.rs`. The build writes the module that loads them. */

export const review: {
  check(history: string): string;
  repair(history: string): string;
  lint(tools: string): string;
};
