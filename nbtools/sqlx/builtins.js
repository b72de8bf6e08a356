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
    dirname: (path) => path.split("/").slice(0, -1).join("/") || ".",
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

  function requireFrom(folder, name) {
    if (name === "path") return paths;
    if (name === "@dataform/core") return { session: globalThis.dataform };
    const nearby = name.startsWith(".") ? [folder] : [`${folder}/node_modules`, "node_modules"];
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

  const SETTERS = [
    ...["type", "database", "schema", "description", "columns", "bigquery", "uniqueKey"],
    ...["hermetic", "protected", "hasOutput", "disabled", "materialized", "dataset"],
  ];

  /** Start an action. Each piece of SQL is text, a list of texts, or a function giving either. */
  function draft(config, sql) {
    const action = { config: {}, file: currentFile, stack: here(), query: sql };
    Object.assign(action, { pre: [], post: [], inputs: [] });
    const append = (key) => (value) => {
      action.config[key] = [...list(action.config[key]), ...list(value)];
    };
    const methods = {
      config(values) {
        Object.assign(action.config, values);
        if (values.assertions) methods.assertions(values.assertions);
      },
      assertions(value) {
        action.config.assertions = value;
        // Inline assertions are named after the schema that the table has at this moment.
        action.assertedSchema = action.config.schema ?? action.config.dataset ?? "";
      },
      query: (value) => (action.query = value),
      where: (value) => (action.where = value),
      preOps: (value) => action.pre.push(value),
      postOps: (value) => action.post.push(value),
      input: (name, value) => action.inputs.push([name, value]),
      tags: append("tags"),
      dependencies: append("dependencies"),
      setDependOnDependencyAssertions(value) {
        action.config.dependOnDependencyAssertions = value;
      },
    };
    methods.queries = methods.expect = methods.query;
    for (const key of SETTERS) methods[key] = (value = true) => (action.config[key] = value);
    const builder = {};
    for (const name in methods) builder[name] = (...values) => (methods[name](...values), builder);
    action.methods = methods;
    drafts.push(action);
    return builder.config(config);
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

  /** A SQLX file: `evaluate(ctx, n)` gives the values of the placeholders in its section n. */
  function sqlxAction(config, sections, evaluate) {
    const builder = draft(config);
    drafts.at(-1).isSqlx = true;
    const methods = { pre_operations: "preOps", post_operations: "postOps" };
    sections.forEach(([name, label], section) => {
      const sql = (ctx) => ({ section, values: list(evaluate(ctx, section)).map(whole) });
      if (name === "input") builder.input(label.join("."), sql);
      else builder[name === "incremental_where" ? "where" : (methods[name] ?? name)](sql);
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

  /** A name that is not known gets a guess; Python sees it and objects, or knows better. */
  function answer([database, schema, name]) {
    const fits = ([inDatabase, inSchema]) =>
      (!database || database === inDatabase) && (!schema || schema === inSchema);
    const guess = [database || defaults.defaultDatabase, schema || defaults.defaultSchema, name];
    return (
      answers.get([database, schema, name].join(".")) ??
      known.get(name)?.find(fits)?.[2] ??
      `\`${guess.filter(Boolean).join(".")}\``
    );
  }

  function contextOf(action, [database, schema, name], isIncremental, references) {
    const lookUp =
      (via) =>
      (...values) => {
        const reference = { ...referenceOf(values), via, stack: here() };
        reference.answer = answer(reference.to);
        references.push(reference);
        return reference.answer;
      };
    const ctx = {
      ref: lookUp("ref"),
      resolve: lookUp("resolve"),
      name: () => name,
      schema: () => schema,
      when: (condition, ifTrue, ifFalse = "") => (condition ? ifTrue : ifFalse),
      database() {
        if (!database) throw new Error("database() needs defaultProject in the settings");
        return database;
      },
      self() {
        if (action.config.type === "operations" && !action.config.hasOutput) {
          throw new Error("self() needs a table: set a type in the config, or hasOutput: true");
        }
        return `\`${[database, schema, name].filter(Boolean).join(".")}\``;
      },
    };
    if (!["operations", "assertion"].includes(action.config.type)) {
      ctx.incremental = () => isIncremental;
    }
    const changers = ["where", "preOps", "postOps", "disabled", "bigquery", "hasOutput"];
    for (const key of [...changers, "dependencies", "tags"]) {
      ctx[key] = (value) => (action.methods[key](value), "");
    }
    return ctx;
  }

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
      drafts.slice(start).map(({ config, file, stack, assertedSchema, isSqlx }, n) => {
        return { number: start + n, config, file, stack, assertedSchema, isSqlx };
      }),
    learn([names, given]) {
      known = new Map(names);
      answers = new Map(given);
    },
    render([index, target]) {
      const action = drafts[index];
      const references = [];
      currentFile = action.file;
      const before = stringify(action.config);
      const contexts = [false, true]
        .slice(0, action.config.type === "incremental" ? 2 : 1)
        .map((isIncremental) => contextOf(action, target, isIncremental, references));
      const apply = (ctx, sql) => list(typeof sql === "function" ? sql(ctx) : sql).map(whole);
      const scripts = contexts.map((ctx) => ({ query: apply(ctx, action.query) }));
      contexts.forEach((ctx, kind) => {
        scripts[kind].pre = action.pre.flatMap((sql) => apply(ctx, sql));
        scripts[kind].post = action.post.flatMap((sql) => apply(ctx, sql));
      });
      const where = apply(contexts[0], action.where);
      const inputs = action.inputs.map(([name, sql]) => [name, apply(contexts[0], sql)]);
      const config = stringify(action.config) === before ? undefined : action.config;
      return { scripts, where, inputs, references, config };
    },
  };

  return (command, argument, factory) =>
    factory
      ? void factories.set(argument, factory)
      : stringify(commands[command](parse(argument)) ?? null);
})();
