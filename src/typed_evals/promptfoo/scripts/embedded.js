// What the embedded engine lacks and most scripts want: console, timers, process.env and `require` of nearby files.
// `answer` comes from functions.cjs.
(answer, settings) => {
  const { env, nodeGlobals } = JSON.parse(settings);
  const sources = [], files = new Map(), loaded = new Map(), timers = new Map();
  let replies = [], printed = "", lacking = "", timerCount = 0, current;

  // Noted as well as thrown: a `catch` in the script would otherwise turn what we lack into a verdict.
  function lack(what) {
    lacking ||= what;
    throw new ReferenceError(`${what} is not available`);
  }
  for (const name of nodeGlobals) {
    const set = (value) => Object.defineProperty(globalThis, name, { value, writable: true });
    Object.defineProperty(globalThis, name, { get: () => lack(name), set, configurable: true });
  }
  for (const kind of [Number, BigInt, Date]) {
    for (const name of Object.getOwnPropertyNames(kind.prototype)) {
      if (name.startsWith("toLocale")) kind.prototype[name] = () => lack(name);
    }
  }
  for (const name of [..."123456789"].map((digit) => `$${digit}`).concat("lastMatch")) {
    Object.defineProperty(RegExp, name, { get: () => lack(`RegExp.${name}`) });
  }
  String.prototype.localeCompare = () => lack("localeCompare");

  const show = (value) => (value instanceof Error || typeof value !== "object" ? String(value) : JSON.stringify(value));
  const print = (...values) => void (printed += values.map(show).join(" ") + "\n");
  const setTimeout = (action, delay, ...given) => {
    timers.set(++timerCount, { due: Date.now() + (Number(delay) || 0), run: () => action(...given) });
    return timerCount;
  };
  const process = { env };
  Object.assign(globalThis, {
    global: globalThis,
    console: new Proxy({}, { get: () => print }),
    process: new Proxy(process, { get: (_, name) => process[name] ?? lack(`process.${String(name)}`) }),
    require: (name) => lack(`require("${name}")`),
    setTimeout,
    setImmediate: (action, ...given) => setTimeout(action, 0, ...given),
    clearTimeout: (timer) => void timers.delete(timer),
  });

  function requireFile(path) {
    if (!loaded.has(path)) {
      const { code, folder, requires } = files.get(path);
      const module = { exports: {} };
      const nearby = (name) => (requires[name] ? requireFile(requires[name]) : require(name));
      loaded.set(path, module);
      try {
        const run = new Function("module", "exports", "require", "__filename", "__dirname", code);
        run.call(module.exports, module, module.exports, nearby, path, folder);
      } catch (error) {
        loaded.delete(path);
        throw error;
      }
    }
    return loaded.get(path).exports;
  }

  const load = ({ path }) => (current ? current.then(() => globalThis.__exports) : requireFile(path));

  function report() {
    const due = timers.size ? Math.min(...[...timers.values()].map((timer) => timer.due)) - Date.now() : null;
    const text = `[[${replies}],${JSON.stringify(printed)},${JSON.stringify(lacking)},${due}]`;
    replies = [];
    printed = lacking = "";
    return text;
  }

  const keep = (reply) => replies.push(reply);

  // Called for each output, so it takes no detour through `operations`.
  function start(id, key, mode, given) {
    answer({ id, key, source: sources[key - 1], mode, arguments: JSON.parse(given) }, load, keep);
    return report();
  }

  const operations = {
    report,
    addFile: (file) => void files.set(file.path, file),
    setModule: (evaluation) => void (current = Promise.resolve(evaluation)),
    addSource: (source) => sources.push(source),
    getStart: () => start,
    runTimers() {
      const due = [...timers].filter(([, timer]) => timer.due <= Date.now()).sort((a, b) => a[1].due - b[1].due);
      for (const [number, timer] of due) if (timers.delete(number)) timer.run();
    },
  };
  return (name, given) => operations[name](typeof given === "string" ? JSON.parse(given) : given);
};
