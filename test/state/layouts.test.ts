import { expect, test } from "bun:test";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { ROOT, scratchFolder } from "../support/job.ts";

/** Rows with hundreds of layouts, some of them nested, and some in values too long to be packed. */
const rowOf = (n) => ({
  [`column ${n % 300}`]: n,
  nested: [{ [`inner ${n % 70}`]: n % 50 === 0 ? "x".repeat(5000) : n }],
});

/** Runs `body` on the state in `folder`, in a process that has seen no layout. Gives what it printed. */
function inFreshProcess(folder, parallelism, body) {
  const script = `
    import { SqliteCommitLog } from "${ROOT}/runtime/state/commit/sqlite-commit-log.ts";
    import { FolderDisk } from "${ROOT}/runtime/state/files/folder-disk.ts";
    import { PURGE_AFTER_MS } from "${ROOT}/runtime/state/log/cleaner.ts";
    import { Partitions } from "${ROOT}/test/support/partitions.ts";
    const disk = new FolderDisk("files", { isCache: true }).create();
    const log = new SqliteCommitLog("state.db", disk, { isCache: true });
    const state = new Partitions({ disk, log }).restart(${parallelism});
    const rowOf = ${rowOf};
    ${body}
    state.commit();`;
  writeFileSync(join(folder, "script.ts"), script);

  const { stdout, stderr } = Bun.spawnSync([process.execPath, "script.ts"], { cwd: folder });
  expect(stderr.toString()).toBe("");
  return stdout.toString();
}

test("a new process reads rows of many layouts, also after others have moved them without decoding them", () => {
  const folder = scratchFolder();
  const keys = [...Array(6000).keys()];
  inFreshProcess(
    folder,
    1,
    `for (let n = 0; n < ${keys.length}; n++) state.owner(n).values.set(n, rowOf(n));`,
  );
  inFreshProcess(
    folder,
    1,
    "state.owner(0).values.delete(0); state.commit().time += PURGE_AFTER_MS; state.settle();",
  );
  inFreshProcess(folder, 3, "");

  const print = `for (let n = ${keys.length - 1}; n > 0; n--) console.log(JSON.stringify(state.owner(n).values.get(n)));`;
  expect(Bun.JSONL.parse(inFreshProcess(folder, 3, print))).toEqual(keys.slice(1).reverse().map(rowOf));
});
