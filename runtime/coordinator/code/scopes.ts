// Resolves the names in a job's files to their declarations, through scopes, imports and exports.

import { readFileSync } from "node:fs";
import { type Resolution, resolveImport } from "./resolve.ts";
import {
  type AstNode,
  childOf,
  childrenOf,
  isEnvironment,
  isFunction,
  nameOf,
  namesIn,
  parseFile,
} from "./syntax.ts";

/** A piece of code, in the scope that its names are looked up in. */
export interface Fragment {
  readonly node: AstNode;
  readonly scope: NameScope;
}

/** What a name stands for. Only a local binding has a `fragment` or is a variable. */
export type NameBinding = {
  readonly fragment?: Fragment;
  readonly isVariable?: boolean;
} /** Declared by `fragment`, which a function's parameter lacks. `isVariable` is true for `let` and `var`. */ & (
  | { readonly is: "local" }
  /** Everything in one of the job's files, as for `import * as`. */
  | { readonly is: "module"; readonly module: Module }
  /** An import from livejoin. `name` is absent for `import * as`. */
  | { readonly is: "livejoin"; readonly name?: string }
  | { readonly is: "external"; readonly label: string }
);

/** The names that one file, function or block declares. */
export class NameScope {
  readonly module: Module;
  readonly #parent: NameScope | undefined;
  readonly #bindings = new Map<string, () => NameBinding>();
  readonly #inner = new Map<AstNode, NameScope>();

  constructor(module: Module, owner: AstNode | undefined, parent?: NameScope) {
    this.module = module;
    this.#parent = parent;

    for (const name of ["params", "param"].flatMap((field) => childrenOf(owner, field)).flatMap(namesIn)) {
      this.#declare(name, { is: "local" });
    }
    const holders = isFunction(owner) ? [] : ["body", "init", "left"];
    for (const statement of holders.flatMap((field) => childrenOf(owner, field))) {
      this.#collect(statement);
    }
  }

  /** Finds a name's binding in this scope or an outer one. Undefined for a global. */
  lookUp(name: string): NameBinding | undefined {
    return this.#bindings.get(name)?.() ?? this.#parent?.lookUp(name);
  }

  /** The scope inside a node of this one. */
  inside(node: AstNode): NameScope {
    if (!isFunction(node) && !/^(BlockStatement|CatchClause|For\w*Statement)$/.test(node.type)) {
      return this;
    }
    return this.#inner.getOrInsertComputed(node, () => new NameScope(this.module, node, this));
  }

  #collect(statement: AstNode): void {
    if (statement.type === "ImportDeclaration") {
      for (const specifier of childrenOf(statement, "specifiers")) {
        const imported =
          specifier.type === "ImportDefaultSpecifier" ? "default" : nameOf(childOf(specifier, "imported"));
        this.#bindings.set(nameOf(childOf(specifier, "local")) as string, () =>
          this.module.import(statement, imported),
        );
      }
    }
    const { kind } = childOf(statement, "declaration") ?? statement;
    const isVariable = kind === "let" || kind === "var";
    for (const node of declarationsIn(statement).flatMap(fieldByField)) {
      const binding: NameBinding = { is: "local", fragment: { node, scope: this }, isVariable };
      for (const name of childrenOf(node, "id").flatMap(namesIn)) {
        this.#declare(name, binding);
      }
    }
  }

  #declare(name: string, binding: NameBinding): void {
    this.#bindings.set(name, () => binding);
  }
}

/** The declarators, or the function, class or enum, that a statement declares. */
export function declarationsIn(statement: AstNode): AstNode[] {
  if (statement.type.startsWith("Export")) {
    return childrenOf(statement, "declaration").flatMap(declarationsIn);
  }
  if (statement.type === "VariableDeclaration") {
    return childrenOf(statement, "declarations");
  }
  return /^(Function|Class|TSEnum|TSModule)Declaration$/.test(statement.type) ? [statement] : [];
}

/** Reads `const { a, b } = settings` as `const a = settings.a, b = settings.b`, so that `a` does not depend on `b`. */
function fieldByField(declarator: AstNode): AstNode[] {
  const object = childOf(declarator, "init");
  const properties = childrenOf(childOf(declarator, "id"), "properties");
  const isPlain =
    (object?.type === "Identifier" || isEnvironment(object)) &&
    properties.length > 0 &&
    properties.every(({ type }) => type === "Property");
  if (!isPlain) {
    return [declarator];
  }
  return properties.map(({ key, value, computed, start, end }) => ({
    ...declarator,
    id: value,
    init: { type: "MemberExpression", object, property: key, computed, start, end },
  }));
}

/** One of a job's files. A file is read only when something that it exports is needed. */
export class Module {
  readonly text: string;
  /** Undefined if it is data, or if the parser cannot read it. */
  readonly program: AstNode | undefined;
  readonly scope: NameScope;
  readonly path: string;
  readonly #loaded: Map<string, Module>;
  /** Keeps one object for each name, since bindings are compared by identity. */
  readonly #known = new Map<string, NameBinding>();
  readonly #resolutions = new Map<string, Resolution>();

  constructor(path: string, loaded = new Map<string, Module>()) {
    this.path = path;
    this.#loaded = loaded.set(path, this);
    this.text = readFileSync(path, "utf8").replaceAll("\r\n", "\n");
    this.program = parseFile(path, this.text);
    this.scope = new NameScope(this, this.program);
  }

  /** What an import or a re-export gives under `name`, or without one, as a whole. */
  import(statement: AstNode, name?: string): NameBinding {
    return this.load(nameOf(childOf(statement, "source")) ?? "", name);
  }

  /** Like `import`, for a specifier. */
  load(specifier: string, name?: string): NameBinding {
    const resolution = this.#resolutions.getOrInsertComputed(specifier, () =>
      resolveImport(specifier, this.path),
    );

    if (resolution.is === "file") {
      const module = this.#loaded.get(resolution.path) ?? new Module(resolution.path, this.#loaded);
      const exported = name === undefined ? undefined : module.export(name);
      return exported ?? module.#known.getOrInsert("*", { is: "module", module });
    }
    return resolution.is === "livejoin"
      ? { is: "livejoin", name }
      : { is: "external", label: `${resolution.label} ${name}` };
  }

  /** The binding that the file exports under a name. Undefined if no export statement can be found for it. */
  export(name: string, seen = new Set<Module>()): NameBinding | undefined {
    const statements = seen.has(this)
      ? []
      : childrenOf(this.program, "body").filter(({ type }) => type.startsWith("Export"));
    seen.add(this);

    for (const statement of statements) {
      const binding = this.#exportedBy(statement, name);
      if (binding !== undefined) {
        return binding;
      }
    }
    const starExports = statements.filter((one) => one.type === "ExportAllDeclaration" && !one.exported);
    for (const statement of starExports) {
      const all = this.import(statement);
      const binding = all.is === "module" ? all.module.export(name, seen) : undefined;
      if (binding !== undefined) {
        return binding;
      }
    }
    return undefined;
  }

  #exportedBy(statement: AstNode, name: string): NameBinding | undefined {
    if (statement.type === "ExportDefaultDeclaration") {
      const node = name === "default" ? childOf(statement, "declaration") : undefined;
      return node && this.#known.getOrInsert(name, { is: "local", fragment: { node, scope: this.scope } });
    }
    if (nameOf(childOf(statement, "exported")) === name) {
      return this.import(statement);
    }

    const specifier = childrenOf(statement, "specifiers").find(
      (one) => nameOf(childOf(one, "exported")) === name,
    );
    const local = nameOf(childOf(specifier, "local"));
    if (local !== undefined) {
      return statement.source ? this.import(statement, local) : this.scope.lookUp(local);
    }
    const declared = declarationsIn(statement)
      .flatMap((node) => childrenOf(node, "id"))
      .flatMap(namesIn);
    return declared.includes(name) ? this.scope.lookUp(name) : undefined;
  }
}
