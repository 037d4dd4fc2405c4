import { tmpdir } from "node:os";
import { budgetOf } from "../../runtime/state/files/budget.ts";
import { PagePool } from "../../runtime/state/paged/pool.ts";

/** A pool with the least memory that there can be, 64 pages, so that nearly everything spills. */
export function smallPool() {
  return new PagePool(budgetOf(0, 1), 0, tmpdir());
}
