// What a workspace's JavaScript can see: require(), the action builders and the built-ins of
// `${...}`. It only records; Python checks the configs, names the tables and links the graph.
// The value of this file is the one function through which Python calls in.
(() => {
  "use strict";
  const { parse, stringify } = JSON; // out of the reach of users' code
  const list = (value) => (value === undefined ? [] : [].concat(value));
  // Cutting a string can leave half a character, which no database takes.
  const whole = (value) => (typeof value === "string" ? value.toWellFormed() : value);
  const here = () => new Error().stack;
  Error.stackTraceLimit = 60;

  // ---- Locales: QuickJS has none, and would silently give other text than Dataform does

  const refuse = (name) => {
    throw new Error(`${name} needs Intl, which is not here. Write the format or the order out`);
  };
  Number.prototype.toLocaleString = () => refuse("toLocaleString()");
  for (const name of ["toLocaleString", "toLocaleDateString", "toLocaleTimeString"]) {
    Date.prototype[name] = () => refuse(`${name}()`);
  }

  const COLLATED = "\t\n\r _-,;:!?.'\"()[]{}@*/\\&#%`^+<=>|~$0123456789abcdefghijklmnopqrstuvwxyz";

  /** English order, for ASCII: by letter, and then small letters before capitals. */
  String.prototype.localeCompare = function (other, ...options) {
    const [a, b] = [String(this), String(other)];
    const [x, y] = [a, b].map((text) => [...text.toLowerCase()].map((c) => COLLATED.indexOf(c)));
    if (options.length || [...x, ...y].includes(-1)) refuse("localeCompare() of this kind");
    const at = x.findIndex((rank, n) => rank !== y[n]);
    return Math.sign(at < 0 ? x.length - y.length || (a < b) - (a > b) : x[at] - (y[at] ?? -1));
  };

  // ---- Modules

  const factories = new Map();
  const loaded = new Map();

  function normalize(path) {
    const parts = [];
    for (const part of path.split("/")) {
      if (part === ".." && parts.length && parts.at(-1) !== "..") parts.pop();
      else if (part && part !== ".") parts.push(part);
    }
    return parts.join("/");
  }

  const paths = {
    sep: "/",
    normalize,
    join: (...parts) => normalize(parts.join("/")),
    dirname: (path) => path.slice(0, Math.max(0, path.lastIndexOf("/"))) || ".",
    extname: (path) => path.match(/[^/](\.[^./]*)$/)?.[1] ?? "",
    basename(path, ending = "") {
      const name = path.split("/").at(-1);
      return ending && name.endsWith(ending) ? name.slice(0, -ending.length) : name;
    },
  };

  function locate(base) {
    const manifest = paths.join(base, "package.json");
    const main = factories.has(manifest) && load(manifest).main;
    return [base, ...(main ? [paths.join(base, main)] : [])]
      .flatMap((stem) => [stem, `${stem}.js`, `${stem}.json`, paths.join(stem, "index.js")])
      .find((path) => factories.has(path));
  }

  /** As in Node, a package's own copy of another comes before the workspace's. */
  function installFolders(folder) {
    const above = folder === "." ? [] : installFolders(paths.dirname(folder));
    return [`${folder}/node_modules`, ...above];
  }

  function requireFrom(folder, name) {
    if (name === "path") return paths;
    if (name === "@dataform/core") return { session: globalThis.dataform };
    const nearby = name.startsWith(".") ? [folder] : installFolders(folder);
    const path = [...nearby, ""].map((root) => locate(paths.join(root, name))).find(Boolean);
    if (!path) throw new Error(`Cannot find module '${name}'`);
    return load(path);
  }

  function load(path) {
    if (!loaded.has(path)) {
      const module = { exports: {} };
      const folder = paths.dirname(path);
      const require = (name) => requireFrom(folder, name);
      loaded.set(path, module);
      factories.get(path).call(module.exports, module.exports, require, module, path, folder);
    }
    return loaded.get(path).exports;
  }

  // ---- Builders

  const drafts = [];
  let currentFile = "";

  /** The builder's methods, as what each does to an action. */
  const changes = {
    config(action, values) {
      Object.assign(action.config, values);
      if (values.assertions) changes.assertions(action, values.assertions);
    },
    assertions(action, value) {
      action.config.assertions = value;
      // Inline assertions are named after the schema that the table has at this moment.
      action.assertedSchema = action.config.schema ?? action.config.dataset ?? "";
    },
    where: (action, value) => (action.where = value),
    preOps: (action, value) => action.pre.push(value),
    postOps: (action, value) => action.post.push(value),
    input: (action, name, value) => action.inputs.push([name, value]),
    setDependOnDependencyAssertions(action, value) {
      action.config.dependOnDependencyAssertions = value;
    },
  };
  for (const name of ["query", "queries", "expect"]) {
    changes[name] = (action, value) => (action.query = value);
  }
  for (const key of ["tags", "dependencies"]) {
    changes[key] = ({ config }, value) => (config[key] = [...list(config[key]), ...list(value)]);
  }
  for (const key of [
    ...["type", "database", "schema", "description", "columns", "bigquery", "uniqueKey"],
    ...["hermetic", "protected", "hasOutput", "disabled", "materialized", "dataset"],
  ]) {
    changes[key] = ({ config }, value = true) => (config[key] = value);
  }

  // Builders and contexts share their methods: closures for each action cost more than its SQL.
  const ACTION = Symbol();
  const BUILDER = {
    /** Packages read the name of a table that they have published from here. */
    get proto() {
      const { config } = this[ACTION];
      const usual = config.type === "assertion" ? defaults.assertionSchema : defaults.defaultSchema;
      const database = config.database ?? config.project ?? defaults.defaultDatabase;
      const schema = config.schema ?? config.dataset ?? usual;
      return { target: { database, schema, name: config.name } };
    },
  };
  for (const name in changes) {
    BUILDER[name] = function (...values) {
      changes[name](this[ACTION], ...values);
      this[ACTION].isChanged = true;
      return this;
    };
  }

  /** Start an action. Each piece of SQL is text, a list of texts, or a function giving either. */
  function draft(config, query, stack = here()) {
    const action = { config: {}, file: currentFile, stack, query, pre: [], post: [], inputs: [] };
    drafts.push(action);
    return { __proto__: BUILDER, [ACTION]: action }.config(config);
  }

  const maker = (type) => (name, given) =>
    given && typeof given === "object" && !Array.isArray(given)
      ? draft({ name, ...given, type: given.type ?? type })
      : draft({ name, type }, given);

  const api = {
    publish: maker("view"),
    operate: maker("operations"),
    assert: maker("assertion"),
    test: maker("test"),
    declare: (config) => draft({ ...config, type: "declaration" }),
    getContents: (path) => requireFrom(paths.dirname(currentFile), `./${path}`).contents,
  };

  const SECTION_METHODS = {
    query: "query",
    pre_operations: "preOps",
    post_operations: "postOps",
    incremental_where: "where",
  };

  /** A SQLX file: `evaluate(ctx, n)` gives the values of the placeholders in its section n. */
  function sqlxAction(config, sections, evaluate) {
    const builder = draft(config, undefined, null); // no stack: Python knows the config's line
    sections.forEach(([name, label], section) => {
      const sql = (ctx) => ({ section, values: list(evaluate(ctx, section)).map(whole) });
      if (name === "input") builder.input(label.join("."), sql);
      else builder[SECTION_METHODS[name]](sql);
    });
  }

  // ---- Built-ins

  let known = new Map(); // name -> [database, schema, the SQL for it] of each such action
  let answers = new Map(); // "database.schema.name" of a reference -> the SQL for it
  let defaults = {};

  function referenceOf(values) {
    const parts = values.length === 1 && Array.isArray(values[0]) ? values[0] : values;
    const [first] = parts;
    const isObject = parts.length === 1 && first && typeof first === "object";
    const to = isObject
      ? [first.database ?? first.project ?? "", first.schema ?? first.dataset ?? "", first.name]
      : ["", "", ...parts].slice(-3);
    if (parts.length > 3 || !to[2] || to.some((part) => typeof part !== "string")) {
      throw new Error("Expected a name, after its database and schema if they are needed");
    }
    return { to, withAssertions: isObject ? first.includeDependentAssertions : undefined };
  }

  const quoted = (...parts) => `\`${parts.filter(Boolean).join(".")}\``;

  /** A name that is not known gets a guess; Python sees it and objects, or knows better. */
  function answer([database, schema, name]) {
    const fits = ([inDatabase, inSchema]) =>
      (!database || database === inDatabase) && (!schema || schema === inSchema);
    return (
      answers.get(`${database}.${schema}.${name}`) ??
      known.get(name)?.find(fits)?.[2] ??
      quoted(database || defaults.defaultDatabase, schema || defaults.defaultSchema, name)
    );
  }

  function lookUp(references, via, values) {
    const { to, withAssertions } = referenceOf(values);
    const key = `${via} ${withAssertions} ${to.join(".")}`;
    if (!references.has(key)) {
      references.set(key, { to, via, withAssertions, answer: answer(to), stack: here() });
    }
    return references.get(key).answer;
  }

  const CONTEXT = { when: (condition, ifTrue, ifFalse = "") => (condition ? ifTrue : ifFalse) };
  for (const name of [
    ...["where", "preOps", "postOps", "disabled", "bigquery", "hasOutput"],
    ...["dependencies", "tags"],
  ]) {
    CONTEXT[name] = function (value) {
      BUILDER[name].call(this, value);
      return "";
    };
  }

  function contextOf(action, [database, schema, name], isIncremental, references) {
    const { type } = action.config;
    return {
      __proto__: CONTEXT,
      [ACTION]: action,
      ref: (...values) => lookUp(references, "ref", values),
      resolve: (...values) => lookUp(references, "resolve", values),
      name: () => name,
      schema: () => schema,
      incremental: type === "operations" || type === "assertion" ? undefined : () => isIncremental,
      database() {
        if (!database) throw new Error("database() needs defaultProject in the settings");
        return database;
      },
      self() {
        if (type === "operations" && !action.config.hasOutput) {
          throw new Error("self() needs a table: set a type in the config, or hasOutput: true");
        }
        return quoted(database, schema, name);
      },
    };
  }

  const evaluated = (ctx, sql) => list(typeof sql === "function" ? sql(ctx) : sql).map(whole);

  // ---- What Python calls

  const commands = {
    /** Includes load before any global of ours but `dataform` exists, as in Dataform. */
    start([projectConfig, unset, includes]) {
      const quiet = () => {};
      defaults = { ...projectConfig };
      globalThis.global = globalThis;
      globalThis.console = { log: quiet, info: quiet, warn: quiet, error: quiet, debug: quiet };
      const settings = { __proto__: unset, ...projectConfig };
      globalThis.dataform = { projectConfig: settings, sqlxAction, ...api };
      const exported = includes.map((path) => [paths.basename(path, ".js"), load(path)]);
      Object.assign(globalThis, Object.fromEntries(exported), api);
    },
    define(path) {
      currentFile = path;
      load(path);
    },
    drafts: (start) =>
      drafts.slice(start).map(({ config, file, stack, assertedSchema }, n) => {
        return { number: start + n, config, file, stack, assertedSchema };
      }),
    learn([names, given]) {
      known = new Map(names);
      answers = new Map(given);
    },
    render([index, target]) {
      const action = drafts[index];
      const references = new Map();
      currentFile = action.file;
      action.isChanged = false;
      const contexts = [contextOf(action, target, false, references)];
      if (action.config.type === "incremental") {
        contexts.push(contextOf(action, target, true, references));
      }
      const scripts = [];
      for (const ctx of contexts) scripts.push({ query: evaluated(ctx, action.query) });
      contexts.forEach((ctx, kind) => {
        scripts[kind].pre = action.pre.flatMap((sql) => evaluated(ctx, sql));
        scripts[kind].post = action.post.flatMap((sql) => evaluated(ctx, sql));
      });
      return {
        scripts,
        where: evaluated(contexts[0], action.where),
        inputs: action.inputs.map(([name, sql]) => [name, evaluated(contexts[0], sql)]),
        references: [...references.values()],
        config: action.isChanged ? action.config : undefined,
      };
    },
  };

  return (command, argument, factory) =>
    factory
      ? void factories.set(argument, factory)
      : stringify(commands[command](parse(argument)) ?? null);
})();
