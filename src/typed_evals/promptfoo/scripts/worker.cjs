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

async function importFile(file) {
  try {
    return await import(pathToFileURL(file));
  } catch (error) {
    if (/\.[cm]?ts$/i.test(file) && /^ERR_(UNKNOWN_FILE|UNSUPPORTED_TYPESCRIPT|MODULE_NOT)/.test(error.code)) {
      return requireTypeScript(file, error);
    }
    if (!/^(module|exports|require) is not defined in ES module/.test(error.message)) throw error;
    const commonJs = new Module(file);
    Object.assign(commonJs, { filename: file, paths: Module._nodeModulePaths(path.dirname(file)) });
    commonJs._compile(fs.readFileSync(file, "utf8"), file, "commonjs");
    return commonJs.exports;
  }
}

function requireTypeScript(file, error) {
  const nearby = Module.createRequire(file);
  try {
    nearby("tsx/cjs");
  } catch {
    throw `${error.message}. TypeScript needs Node 22.18 or newer; with enums or imports that have no suffix, the project needs the package tsx.`;
  }
  return nearby(file);
}

const modules = new Map();

function load(source) {
  const file = source.path ?? projectRequire.resolve(source.package);
  if (!modules.has(file)) modules.set(file, importFile(file));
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
