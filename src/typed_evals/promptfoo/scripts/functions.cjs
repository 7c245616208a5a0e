// Finds and calls the user's JavaScript functions, in Node and in the embedded engine alike.

const AsyncFunction = (async () => {}).constructor;

// The ways to read inline code, likeliest first.
function* readings(code) {
  const bare = code.trim().replace(/[;\s]+$/, "");
  yield `return (${bare}\n)`;
  if (!bare.includes("\n")) {
    if (!/^(const|let|var)\s/.test(bare)) yield `return ${bare}`;
    for (let end = bare.lastIndexOf(";"); end > 0; end = bare.lastIndexOf(";", end - 1)) {
      yield `${bare.slice(0, end)}; return (${bare.slice(end + 1)}\n)`;
    }
  }
  yield code;
}

function fromBody({ body, parameters = [] }) {
  const Maker = /\bawait\b/.test(body) ? AsyncFunction : Function;
  let fault;
  for (const reading of readings(body)) {
    try {
      const compiled = new Maker(...parameters, reading);
      return (...given) => then(compiled(...given), (made) => (typeof made === "function" ? made(...given) : made));
    } catch (error) {
      fault = error;
    }
  }
  throw fault;
}

function fromExports(exported, { function: name, method, construct }) {
  const main = exported?.default?.default ?? exported?.default ?? exported;
  let owner, found = main;
  if (name) {
    const steps = name.split(".");
    found = [exported, exported?.default, main].find((each) => each?.[steps[0]] !== undefined);
    for (const step of steps) [owner, found] = [found, found?.[step]];
    if (found === undefined && (name === "default" || main?.name === name)) found = main;
    if (found === undefined) throw `There is no export ${name}. The file has: ${namesOf(main)}.`;
  }
  if (method) {
    const isClass = typeof found === "function" && (found.prototype?.[method] || /^class\b/.test(String(found)));
    if (isClass) found = new found(...JSON.parse(construct));
    if (typeof found?.[method] === "function") return found[method].bind(found);
    if (typeof found !== "function") throw `What the file exports has no method ${method}.`;
  }
  if (typeof found === "function") return found.bind(owner);
  return (...given) => {
    if (given.length) throw `The file exports no function. Name one, as in file://name.js:${namesOf(found)}.`;
    return found;
  };
}

const namesOf = (exported) => Object.keys(exported ?? {}).join(", ") || "(nothing)";

// Stays synchronous where it can, which spares the embedded engine a trip through its job queue.
function then(value, onValue, onError) {
  return typeof value?.then === "function" ? Promise.resolve(value).then(onValue, onError) : onValue(value);
}

function describe(error) {
  if (!(error instanceof Error)) return typeof error === "string" ? error : JSON.stringify(error) ?? String(error);
  const place = /([^\s()/\\]+\.[cm]?[jt]s):(\d+)/.exec(error.stack ?? "");
  const isOurs = !place || /^(worker|functions)\.cjs$/.test(place[1]);
  const cause = error.cause instanceof Error ? `: ${error.cause.message}` : "";
  return `${error.name}: ${error.message}${cause}${isOurs ? "" : ` (${place[1]}, line ${place[2]})`}`;
}

// A function in a config that is written in JavaScript travels as its source.
function asJson(key, value) {
  if (typeof value === "bigint") return Number(value);
  if (value instanceof Error) return describe(value);
  return typeof value === "function" ? String(value) : value;
}

// To an assertion, promptfoo gives the provider itself, whose `id` is a method.
function withProviderMethods(context) {
  const id = context?.providerResponse && context.provider?.id;
  if (typeof id === "string") context.provider.id = Object.assign(() => id, { toString: () => id, toJSON: () => id });
}

const functions = new Map();

// Calls `send` with the reply as JSON, at once or later. `load` gives a file's exports, or a promise of them.
function answer({ id, key, source, mode, arguments: given }, load, send) {
  const fail = (error) => send(JSON.stringify({ id, error: describe(error) }));
  const guarded = (step) => (value) => {
    try {
      step(value);
    } catch (error) {
      fail(error);
    }
  };
  const reply = guarded((result) => {
    const message = { id, result, arguments: mode === "change" ? given : undefined };
    send(JSON.stringify(message, typeof result === "object" ? asJson : undefined));
  });
  const call = guarded((found) => then(mode === "load" ? null : found(...given), reply, fail));
  guarded(() => {
    withProviderMethods(given[1]);
    if (!functions.has(key)) {
      const isInline = source.body !== undefined;
      functions.set(key, isInline ? fromBody(source) : then(load(source), (all) => fromExports(all, source)));
    }
    then(functions.get(key), call, fail);
  })();
}

module.exports = { answer };
