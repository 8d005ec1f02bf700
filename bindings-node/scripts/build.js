// Builds dist/: the addon, the wasm modules, and the TypeScript twice.
//
//   node scripts/build.js [addon] [wasm] [js]     with no word, all three
//
// dist/node is CommonJS, which Node can both import and require with one copy of each class.
// dist/web is ES modules, for bundlers. CARGO and WASM_CARGO choose the cargo for each target.

import { execFileSync } from "node:child_process";
import fs from "node:fs";
import { createRequire } from "node:module";
import path from "node:path";
import { fileURLToPath } from "node:url";

const MODULES = ["machine", "mcp", "review", "scripted"];
// The lowest addresses are the far end of the stack. The passes left out save bytes but not gzipped ones.
const SHRINK = [
  ...["--low-memory-unused", "--skip-pass=local-cse", "--skip-pass=merge-similar-functions"],
  ...["--skip-pass=inlining-optimizing", "--strip-target-features"],
  ...["--flatten", "--rereloop", "-Oz", "--flatten", "--rereloop", "-Oz", "-Oz"],
];
const cargo = process.env["CARGO"] ?? "cargo";

process.chdir(fileURLToPath(new URL("..", import.meta.url)));

/** @param {string} command @param {string[]} parameters */
function run(command, ...parameters) {
  try {
    return execFileSync(command, parameters, { encoding: "utf8", stdio: ["ignore", "pipe", "inherit"] });
  } catch (error) {
    const { code, stdout } = /** @type {{ code?: string, stdout?: string }} */ (error);
    const why = code === "ENOENT" ? "is not on PATH; see docs/node.md for what a build needs" : "failed";
    console.error(`${command === process.execPath ? (stdout ?? "") : ""}toolturn: ${command} ${why}`);
    process.exit(1);
  }
}

/** @param {string} file @param {string} text */
function write(file, text) {
  fs.mkdirSync(path.dirname(file), { recursive: true });
  fs.writeFileSync(file, text);
}

/** Builds the crate, and returns the path of its library. @param {string} command @param {string[]} flags */
function compile(command, ...flags) {
  const report = ["--message-format", "json-render-diagnostics"];
  const lines = run(command, "rustc", "--locked", "-p", "toolturn-node", ...report, ...flags).split("\n");
  const files = lines.filter(Boolean).flatMap((line) => /** @type {string[]} */ (JSON.parse(line).filenames ?? []));
  return files.findLast((file) => /\.(so|dylib|dll|wasm)$/.test(file)) ?? "";
}

/** @param {string} name @param {string} features @param {string} runtime @param {string} folder */
function buildWasm(name, features, runtime, folder) {
  const target = ["--profile", "wasm", "--target", "wasm32-unknown-unknown", "--no-default-features"];
  const library = compile(process.env["WASM_CARGO"] ?? cargo, ...target, "--features", features);
  const lean = ["--no-typescript", "--remove-name-section", "--remove-producers-section"];
  run("wasm-bindgen", library, ...lean, "--target", runtime, "--out-dir", folder, "--out-name", `${name}-wasm`);
  const module = `${folder}/${name}-wasm_bg.wasm`;
  run("wasm-opt", ...SHRINK, module, "-o", module);
}

const parts = {
  addon() {
    const library = compile(cargo, "--release", "--", "-C", "strip=symbols");
    const addon = `dist/node/engine/toolturn.${process.platform}-${process.arch}.node`;
    fs.mkdirSync(path.dirname(addon), { recursive: true });
    // A process that has the old file mapped would crash if it were overwritten.
    fs.rmSync(addon, { force: true });
    fs.copyFileSync(library, addon);
  },

  wasm() {
    for (const name of MODULES) buildWasm(name, name, "web", "dist/web/engine");
    buildWasm("all", MODULES.join(), "nodejs", "dist/node/engine");
  },

  js() {
    // Types are checked by the tests, so that a build needs nothing but the compiler.
    const tsc = [createRequire(import.meta.url).resolve("typescript/bin/tsc"), "--noCheck", "--types", "null"];
    run(process.execPath, ...tsc, "--outDir", "dist/node", "--module", "CommonJS");
    run(process.execPath, ...tsc, "--outDir", "dist/web");
    for (const extension of ["js", "d.ts"]) fs.rmSync(`dist/web/engine/node.${extension}`);
    write("dist/node/package.json", JSON.stringify({ type: "commonjs" }));
    const imports = { "#start/*": { workerd: "./engine/*-workerd.js", default: "./engine/*-fetch.js" } };
    write("dist/web/package.json", JSON.stringify({ type: "module", sideEffects: false, imports }));
    MODULES.forEach(writeLoaders);
    for (const licence of ["LICENSE-APACHE", "LICENSE-MIT"]) fs.copyFileSync(`../${licence}`, `dist/${licence}`);
  },
};

/** The modules that `src/engine/*.d.ts` declares. @param {string} name */
function writeLoaders(name) {
  write(`dist/node/engine/${name}.js`, `exports.${name} = require("./node.js").engine;\n`);
  write(`dist/web/engine/${name}.js`, `export { default as ${name} } from "#start/${name}";\n`);
  const starts = {
    fetch: "await wasm.default();",
    // Cloudflare's workers compile no wasm at run time.
    workerd: `import module from "./${name}-wasm_bg.wasm";\nwasm.initSync({ module });`,
  };
  for (const [runtime, start] of Object.entries(starts)) {
    const imports = `import { adopt } from "./adopt.js";\nimport * as wasm from "./${name}-wasm.js";`;
    write(`dist/web/engine/${name}-${runtime}.js`, `${imports}\n${start}\nexport default adopt(wasm, "wasm");\n`);
  }
}

const wanted = process.argv.slice(2);
const unknown = wanted.find((name) => !Object.hasOwn(parts, name));
if (unknown) throw new Error(`no part "${unknown}"; choose from: ${Object.keys(parts).join(", ")}`);
for (const [name, build] of Object.entries(parts)) {
  if (wanted.length === 0 || wanted.includes(name)) build();
}
