// Serves the user's JavaScript to worker.py, which describes the protocol.

const fs = require("node:fs");
const Module = require("node:module");
const path = require("node:path");
const { pathToFileURL } = require("node:url");
const { answer } = require("./functions.cjs");

const projectRequire = Module.createRequire(path.join(process.argv[2], "config.js"));
globalThis.require = projectRequire;
process.mainModule = { require: projectRequire };
Object.defineProperty(process, "stdout", { value: process.stderr });
// Ctrl-C reaches the whole process group, and the parent wants the calls in flight to finish.
process.on("SIGINT", () => {});
process.on("unhandledRejection", (error) => console.error(error));

// Written at once, so that the parent knows which call began even if it never yields.
function send(message) {
  const bytes = Buffer.from(`\x1e${message}\n`);
  for (let done = 0; done < bytes.length; ) done += fs.writeSync(1, bytes, done);
}

const isTypeScript = (file) => /\.[cm]?ts$/i.test(file);

// TypeScript imports "./text" or "./text.js" for text.ts, which Node would not find.
function resolve(name, context, next) {
  if (!name.startsWith(".") || !isTypeScript(context.parentURL)) return next(name, context);
  const choices = [name.replace(/js$/, "ts"), `${name}.ts`, `${name}.js`, `${name}/index.ts`];
  const isFile = (choice) => fs.statSync(new URL(choice, context.parentURL), { throwIfNoEntry: false })?.isFile();
  return next(choices.find(isFile) ?? name, context);
}

let hooks;

// Node only strips types. Enums, parameter properties and types imported without `type` need a compiler.
async function importTypeScript(file) {
  hooks ??= Module.registerHooks?.({ resolve });
  try {
    return await importFile(file);
  } catch (error) {
    const tsx = findTsx(file);
    if (!tsx) throw `${error.message}. If that is valid TypeScript, it needs tsx: npm install --save-dev tsx`;
    require(tsx);
    return require(file);
  }
}

// The project's own, or the one that came with a promptfoo in the project or on PATH.
function findTsx(file) {
  const commands = (process.env.PATH ?? "").split(path.delimiter).map((folder) => path.resolve(folder, "promptfoo"));
  const starts = [file, resolveFrom(file, "promptfoo"), ...commands].filter((start) => start && fs.existsSync(start));
  return starts.map((start) => resolveFrom(fs.realpathSync(start), "tsx/cjs")).find(Boolean);
}

function resolveFrom(file, name) {
  try {
    return Module.createRequire(file).resolve(name);
  } catch {
    return undefined;
  }
}

async function importFile(file) {
  try {
    return await import(pathToFileURL(file));
  } catch (error) {
    if (!/^(module|exports|require) is not defined in ES module/.test(error.message)) throw error;
    const commonJs = new Module(file);
    Object.assign(commonJs, { filename: file, paths: Module._nodeModulePaths(path.dirname(file)) });
    commonJs._compile(fs.readFileSync(file, "utf8"), file, "commonjs");
    return commonJs.exports;
  }
}

const modules = new Map();

function load(source) {
  const file = source.path ?? projectRequire.resolve(source.package);
  if (!modules.has(file)) modules.set(file, isTypeScript(file) ? importTypeScript(file) : importFile(file));
  return modules.get(file);
}

let unread = "";
process.stdin.setEncoding("utf8").on("end", () => process.exit(0)).on("data", (chunk) => {
  const lines = chunk.split("\n");
  lines[0] = unread + lines[0];
  unread = lines.pop();
  for (const line of lines) setImmediate(serve, JSON.parse(line));
});

function serve(request) {
  if (!request.source) return send(JSON.stringify({ id: request.id }));
  send(JSON.stringify({ id: request.id, started: true }));
  answer(request, load, send);
}
