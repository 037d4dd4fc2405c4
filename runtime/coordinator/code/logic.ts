// Finds the part of a job's source code that decides its results, for the job's fingerprint. An edit to anything else,
// such as a comment or a connection option, then lets the job keep its state.

import { realpathSync } from "node:fs";
import { fileURLToPath } from "node:url";
import { type Fragment, Module, type NameBinding } from "./scopes.ts";
import { ProgramSlice } from "./slice.ts";
import { childOf, isFunction, rootName } from "./syntax.ts";

/** The code that decides a job's results. */
export interface JobLogic {
  /** All that the plan and its functions depend on. */
  readonly plan: ProgramSlice;
  /** The part of it that a row's function can reach. */
  readonly rows: ProgramSlice;
  /** The code that computes the arguments of sources and sinks. It decides no result. */
  readonly endpoints: ProgramSlice;
}

/** Reads the files of the job at `url`, as far as its default export depends on them. */
export function readLogic(url: string): JobLogic {
  const module = new Module(realpathSync(fileURLToPath(url)));
  const plan = new ProgramSlice().add(module.export("default") ?? { is: "module", module });
  const pending = new Map<Fragment, ProgramSlice>();
  const effects = new Map<Fragment, ProgramSlice>();

  // A statement joins the slice if it may change something that the slice depends on. That may bring in more
  // statements, so this repeats until none is added.
  for (let size = -1; size !== effects.size; ) {
    size = effects.size;
    for (const statement of plan.statements.filter((one) => !effects.has(one))) {
      const reach = pending.getOrInsertComputed(statement, () => new ProgramSlice().add(statement));
      if (setsGlobal(statement) || mayChange(statement, reach, plan)) {
        effects.set(statement, reach);
        plan.add(statement);
      }
    }
  }

  const rows = new ProgramSlice(plan).add(...plan.steps);
  rows.add(...effects.keys().filter((one) => mayChange(one, effects.get(one) as ProgramSlice, rows)));
  return { plan, rows, endpoints: new ProgramSlice(plan).add(...plan.endpoints) };
}

/**
 * Whether a statement may change a variable, an object or a package that `slice` depends on. `code` is all that the
 * statement reaches. A declaration usually only reads, so it counts only if it is seen to write.
 */
function mayChange({ node, scope }: Fragment, code: ProgramSlice, slice: ProgramSlice): boolean {
  const outlastsCall = (binding: NameBinding): boolean => {
    const home = binding.fragment?.scope;
    return home !== undefined && (home === scope || home === home.module.scope);
  };
  const shared = [...code.bindings.intersection(slice.bindings)];
  const isWritten = shared.some((binding) => code.written.has(binding) && outlastsCall(binding));
  if (isWritten || node.type === "VariableDeclarator") {
    return isWritten;
  }

  const labels = new Set(
    slice.bindings.values().flatMap((binding) => (binding.is === "external" ? [binding.label] : [])),
  );
  return (
    code.bindings.values().some((binding) => binding.is === "external" && labels.has(binding.label)) ||
    shared.some((binding) => holdsState(binding) && (code.whole.has(binding) || slice.whole.has(binding)))
  );
}

function holdsState(binding: NameBinding): boolean {
  const node = binding.fragment?.node;
  return binding.is === "module" || (node !== undefined && !isFunction(childOf(node, "init") ?? node));
}

/** Whether a statement assigns to a global, as in `globalThis.rate = 5`. */
function setsGlobal({ node, scope }: Fragment): boolean {
  const expression = childOf(node, "expression");
  const name =
    expression?.type === "AssignmentExpression" ? rootName(childOf(expression, "left")) : undefined;
  return name !== undefined && scope.lookUp(name) === undefined;
}
