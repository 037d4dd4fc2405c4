// A program slice is all the code on which some starting pieces depend. It follows names to their declarations, across
// files, and a function's parameters to the arguments of its calls. It leaves out the arguments of a source or a sink,
// which say where rows come from or go, and not what they are.

import { declarationsIn, type Fragment, type Module, type NameBinding, type NameScope } from "./scopes.ts";
import {
  type AstNode,
  childOf,
  childrenOf,
  fieldsOf,
  isEnvironment,
  isFunction,
  isScript,
  memberName,
  nameOf,
  namesIn,
  rootName,
  wordOf,
  writtenBy,
} from "./syntax.ts";

/** The functions of `livejoin` and `livejoin/connector` that make a source or a sink. */
const ENDPOINTS =
  /^(postgres|mysql|kafka|socket|jsonLines|custom(Source|Sink)|defineSink|source(Table|Stream))$/;
/** The methods that take functions of rows. A join's first argument is its other input, and holds none. */
const STEPS = /^(map|filter|flatMap|groupBy|toTable|withEventTime)$/;
const JOINS = /^(join|windowJoin|coGroup|intervalJoin|lookup|asOfJoin)$/;
/** The binding of each field, by its value, since bindings are told apart by identity. */
const FIELDS = new WeakMap<AstNode, NameBinding>();
const MODULE_STATEMENT = /^(Import|Export)/;
const IMPORT = /\b(?:from|import|require)\s*\(?\s*["']([^"'\s]+)["']/g;
const WORD = /[\p{ID_Continue}$]+/gu;

/** The code that some fragments depend on. */
export class ProgramSlice {
  /** Its code, without types, comments or layout. */
  readonly words: string[] = [];
  readonly bindings = new Set<NameBinding>();
  /** The bindings that it uses as a whole, and not only through single fields. */
  readonly whole = new Set<NameBinding>();
  /** The bindings that it assigns to or adds to. */
  readonly written = new Set<NameBinding | undefined>();
  /** The names of the fields that it reads. */
  readonly fields = new Set<string>();
  /** Its strings, among which are the names of the parameters that it reads. */
  readonly strings = new Set<string>();
  /** The names that it passes to `param` or `choice`. Null stands for a name that is computed. */
  readonly params = new Set<string | null>();
  /** The same for environment variables. Null also stands for all of the environment. */
  readonly variables = new Set<string | null>();
  /** The arguments of its calls of `map`, `join` and the like, which hold the functions of rows. */
  readonly steps: Fragment[] = [];
  /** The arguments of its sources and sinks, which are not part of it. */
  readonly endpoints: Fragment[] = [];
  /** The statements and declarations of its files and of the job's function. They may belong to it by their effects. */
  readonly statements: Fragment[] = [];
  /** By parameter, the arguments that its calls pass. */
  readonly #arguments: Map<NameBinding, Fragment[]>;
  /** Parameters where they are declared. An argument counts only if its parameter is used. */
  readonly #parameters = new Set<AstNode>();
  /** The places where the environment is followed by a variable's name. */
  readonly #narrowed = new Set<AstNode | undefined>();
  readonly #visited = new Set<AstNode>();
  readonly #modules = new Set<Module>();
  readonly #jobBodies = new Set<AstNode | undefined>();
  readonly #queue: Fragment[] = [];

  /** A slice within `outer` starts with the arguments of the calls that `outer` has found. */
  constructor(outer?: ProgramSlice) {
    this.#arguments = new Map(
      Array.from(outer === undefined ? [] : outer.#arguments, ([binding, given]) => [binding, [...given]]),
    );
  }

  /** Adds bindings and fragments, and all that they depend on. */
  add(...roots: readonly (NameBinding | Fragment)[]): this {
    for (const root of roots) {
      if ("is" in root) {
        this.#need(root);
      } else {
        this.#queue.push(root);
      }
    }
    for (let next = this.#queue.shift(); next !== undefined; next = this.#queue.shift()) {
      if (!this.#visited.has(next.node)) {
        this.#visited.add(next.node);
        this.#enter(next.scope.module);
        this.#walk(next.node, next.scope);
      }
    }
    this.#followWrites();
    return this;
  }

  /** What is written through a parameter is written to its arguments. */
  #followWrites(): void {
    for (const binding of this.written) {
      for (const { node, scope } of (binding && this.#arguments.get(binding)) ?? []) {
        this.written.add(scope.lookUp(rootName(node) ?? ""));
      }
    }
  }

  #need(binding: NameBinding | undefined): void {
    if (binding === undefined || this.whole.has(binding)) {
      return;
    }

    this.whole.add(binding);
    this.bindings.add(binding);
    if (binding.is === "local") {
      this.#queue.push(...(binding.fragment ? [binding.fragment] : (this.#arguments.get(binding) ?? [])));
    } else if (binding.is === "module") {
      this.#needAll(binding.module);
    } else {
      this.words.push(binding.is === "external" ? binding.label : `livejoin ${binding.name}`);
    }
  }

  #needAll(module: Module): void {
    const { program, scope, text } = module;
    if (program === undefined) {
      this.words.push(text);
      this.#guessFrom(module);
    }
    for (const statement of childrenOf(program, "body").filter(({ type }) => type !== "ImportDeclaration")) {
      if (statement.source) {
        this.#need(module.import(statement));
      }
      const declared = declarationsIn(statement);
      this.#queue.push(...(declared.length > 0 ? declared : [statement]).map((node) => ({ node, scope })));
    }
  }

  /** Code that the parser cannot read may depend on all that it imports, and on any input that it names. */
  #guessFrom(module: Module): void {
    const text = isScript(module.path) ? module.text : "";
    for (const [, specifier] of text.matchAll(IMPORT)) {
      this.#need(module.load(specifier as string));
    }
    for (const word of text.match(WORD) ?? []) {
      this.strings.add(word);
      if (word === "env") {
        this.variables.add(null);
      }
    }
  }

  /** A file's statements run when it is imported, and so do those of the files that it imports for their effects. */
  #enter(module: Module): void {
    if (this.#modules.has(module)) {
      return;
    }

    this.#modules.add(module);
    for (const node of childrenOf(module.program, "body")) {
      const isForEffect =
        node.type === "ImportDeclaration" &&
        childrenOf(node, "specifiers").length === 0 &&
        node.importKind !== "type";
      const imported = isForEffect ? module.import(node) : undefined;
      if (imported?.is === "module") {
        this.#enter(imported.module);
      } else {
        this.#addCandidate(node, module.scope);
      }
    }
  }

  /** Adds a statement to `statements` if running it may have an effect. Declaring a function has none. */
  #addCandidate(statement: AstNode, scope: NameScope): void {
    const declared = declarationsIn(statement);
    const running =
      declared.length > 0 || MODULE_STATEMENT.test(statement.type)
        ? declared.filter((one) => /^(Call|New|Await)Expression$/.test(childOf(one, "init")?.type ?? ""))
        : [statement];
    this.statements.push(...running.map((node) => ({ node, scope })));
  }

  #walk(node: AstNode, outer: NameScope): void {
    const scope = outer.inside(node);
    this.words.push(wordOf(node));
    if (!this.#parameters.has(node)) {
      this.#recordReads(node, scope);
      this.#recordEnvironmentReads(node, scope);
    }

    const member = this.#importedMember(node, scope);
    const object = childOf(node, "object");
    const owner = bindingOf(object, scope);
    const field = fieldIn(owner, memberName(node));

    if (member !== undefined) {
      this.#need(member);
    } else if (field !== undefined) {
      this.bindings.add(owner as NameBinding);
      this.words.push(`${nameOf(object)}.${memberName(node)}`);
      this.#need(field);
    } else if (node.type === "CallExpression") {
      this.#walkCall(node, scope);
    } else if (node.type === "BlockStatement") {
      this.#walkBlock(node, scope);
    } else {
      this.#walkFields(node, scope);
    }
    this.words.push(")");
  }

  #walkFields(node: AstNode, scope: NameScope): void {
    for (const field of fieldsOf(node)) {
      this.words.push(field);
      const isLabel = !node.computed && (field === "property" || field === "key");
      for (const child of childrenOf(node, field)) {
        if (isLabel) {
          this.words.push(`${nameOf(child) ?? child.value}`);
        } else {
          this.#walk(child, scope);
        }
      }
    }
  }

  /**
   * Walks a block's statements. A declaration is skipped here and reached from where its name is used. One whose name
   * is never used can only be there for its side effect, so it is included.
   */
  #walkBlock(block: AstNode, scope: NameScope): void {
    const isJob = this.#jobBodies.has(block);
    const words: string[] = scope.module.text.slice(block.start, block.end).match(WORD) ?? [];
    const isUsed = (name: string): boolean => words.indexOf(name) !== words.lastIndexOf(name);

    for (const node of childrenOf(block, "body")) {
      const declared = node.kind === "var" ? [] : declarationsIn(node);
      const names = declared.flatMap((one) => childrenOf(one, "id")).flatMap(namesIn);
      if (names.length > 0 && isJob) {
        this.#addCandidate(node, scope);
      } else if (names.length > 0 && names.every(isUsed)) {
        this.words.push(...names);
      } else if (isJob && !/\breturn\b/.test(scope.module.text.slice(node.start, node.end))) {
        this.statements.push({ node, scope });
      } else {
        this.#walk(node, scope);
      }
    }
  }

  #walkCall(call: AstNode, scope: NameScope): void {
    const callee = childOf(call, "callee") as AstNode;
    const given = childrenOf(call, "arguments");
    const binding = bindingOf(callee, scope) ?? this.#importedMember(callee, scope);
    const own = binding?.is === "livejoin" ? binding.name : undefined;

    this.#walk(callee, scope);
    if (own === "defineJob") {
      this.#jobBodies.add(childOf(given[1], "body"));
    }
    const method = memberName(callee) ?? "";
    if (STEPS.test(method) || JOINS.test(method)) {
      this.steps.push(...given.slice(JOINS.test(method) ? 1 : 0).map((node) => ({ node, scope })));
    }

    if (ENDPOINTS.test(own ?? "")) {
      this.endpoints.push(...given.map((node) => ({ node, scope })));
      return;
    }

    const parameters = parametersOf(binding, given);
    this.words.push(`${given.length}`);
    for (const [index, node] of given.entries()) {
      if (parameters === undefined) {
        this.#walk(node, scope);
      }
      for (const parameter of parameters?.[index] ?? []) {
        this.#pass(parameter, { node, scope });
      }
    }
  }

  #pass(parameter: NameBinding, argument: Fragment): void {
    this.#arguments.getOrInsert(parameter, []).push(argument);
    if (this.bindings.has(parameter)) {
      this.#queue.push(argument);
    }
  }

  /** What `namespace.name` stands for. */
  #importedMember(node: AstNode, scope: NameScope): NameBinding | undefined {
    const name = memberName(node);
    const binding = name === undefined ? undefined : bindingOf(childOf(node, "object"), scope);
    if (binding?.is === "livejoin" && binding.name === undefined) {
      return { is: "livejoin", name };
    }
    return binding?.is === "module" ? binding.module.export(name as string) : undefined;
  }

  /** Notes what a node reads from outside: a binding, a file or a parameter. */
  #recordReads(node: AstNode, scope: NameScope): void {
    const callee = childOf(node, "callee");
    const called = memberName(callee) ?? nameOf(callee);
    const first = childOf(node, node.type === "ImportExpression" ? "source" : "arguments");
    const literal = stringIn(first);

    const target = rootName(writtenBy(node));
    if (target !== undefined) {
      this.written.add(scope.lookUp(target));
    }

    if (isFunction(node)) {
      for (const parameter of childrenOf(node, "params").filter(({ type }) => type === "Identifier")) {
        this.#parameters.add(parameter);
      }
    } else if (node.type === "Identifier" || node.type === "JSXIdentifier") {
      this.#need(scope.lookUp(nameOf(node) as string));
    } else if (node.type === "Literal" && typeof node.value === "string") {
      this.strings.add(node.value);
    } else if (literal !== undefined && (node.type === "ImportExpression" || called === "require")) {
      this.#need(scope.module.load(literal));
    } else if ((called === "param" || called === "choice") && first?.type !== "Identifier") {
      this.params.add(literal ?? null);
    }
  }

  /**
   * Notes the environment variables that a node reads. It also notes every field's name, since the object may be a copy
   * of the environment.
   */
  #recordEnvironmentReads(node: AstNode, scope: NameScope): void {
    const [callee, object] = [childOf(node, "callee"), childOf(node, "object")];
    const keys = node.type === "ObjectPattern" ? childrenOf(node, "properties") : [];
    for (const name of [memberName(node), ...keys.map((one) => nameOf(childOf(one, "key")))]) {
      this.fields.add(name ?? "");
    }

    if (memberName(callee) === "get" && isEnvironment(childOf(callee, "object"))) {
      this.variables.add(stringIn(childOf(node, "arguments")) ?? null);
    } else if (isEnvironment(object)) {
      const name = memberName(node);
      this.variables.add(name === "toObject" ? null : (name ?? null));
      this.#narrowed.add(object);
    } else if (isEnvironment(node) && !this.#narrowed.has(node)) {
      if (node.type !== "Identifier" || scope.lookUp("env")?.is !== "local") {
        this.variables.add(null);
      }
    }
  }
}

function stringIn(node: AstNode | undefined): string | undefined {
  return node?.type === "Literal" ? nameOf(node) : undefined;
}

function bindingOf(node: AstNode | undefined, scope: NameScope): NameBinding | undefined {
  return node?.type === "Identifier" ? scope.lookUp(nameOf(node) as string) : undefined;
}

/** One field of a constant that is a plain object literal, in which no field depends on another. */
function fieldIn(binding: NameBinding | undefined, name: string | undefined): NameBinding | undefined {
  const fragment = binding?.isVariable ? undefined : binding?.fragment;
  if (fragment === undefined || childOf(fragment.node, "id")?.type === "ObjectPattern") {
    return undefined;
  }

  const literal = childOf(fragment.node, "init") ?? fragment.node;
  const properties = literal.type === "ObjectExpression" ? childrenOf(literal, "properties") : [];
  const isPlain = properties.every(({ type, computed }) => type === "Property" && !computed);
  const property = properties.findLast((one) => name !== undefined && nameOf(childOf(one, "key")) === name);
  const node = childOf(property, "value");
  // A method or a getter may read the other fields through `this`.
  if (!isPlain || node === undefined || node.type === "FunctionExpression") {
    return undefined;
  }

  return FIELDS.getOrInsert(node, { is: "local", fragment: { node, scope: fragment.scope } });
}

/**
 * The parameters that take each argument of a call. Undefined unless the function is one of the job's own, and its
 * arguments map to parameters one to one.
 */
function parametersOf(
  callee: NameBinding | undefined,
  given: readonly AstNode[],
): NameBinding[][] | undefined {
  const fragment = callee?.isVariable ? undefined : callee?.fragment;
  const node = childOf(fragment?.node, "init") ?? fragment?.node;
  if (fragment === undefined || node === undefined || !isFunction(node)) {
    return undefined;
  }

  const params = childrenOf(node, "params");
  const hasSpread = [...params, ...given].some(({ type }) => /^(Rest|Spread)Element$/.test(type));
  const usesArguments = /\barguments\b/.test(fragment.scope.module.text.slice(node.start, node.end));
  if (hasSpread || usesArguments || given.length > params.length) {
    return undefined;
  }
  return params.map((param) =>
    namesIn(param).map((name) => fragment.scope.inside(node).lookUp(name) as NameBinding),
  );
}
