import { copyFileSync, existsSync, rmSync } from "node:fs";
import { join } from "node:path";
import { Batch, BatchWriter } from "../../runtime/data/batch.ts";
import { SqliteCommitLog } from "../../runtime/state/commit/sqlite-commit-log.ts";
import { PURGE_AFTER_MS } from "../../runtime/state/log/cleaner.ts";
import { OutboxWriter } from "../../runtime/tasks/outbox-writer.ts";
import { scratchFolder } from "./job.ts";
import { JOURNALLED_KINDS, writeOldJournal } from "./old-journal.ts";
import { Partitions } from "./partitions.ts";
import { seededRandom } from "./random.ts";
import { SimulatedDisk } from "./simulated-disk.ts";
import { changeMaker, KINDS, StateModel } from "./state-model.ts";

const SINK = "sink";

/** Thrown at the step at which the power goes, or the process is killed. */
class Interruption extends Error {}

/** SQLite's commit is trusted to be atomic. So it is two steps: a cut at the first loses it, and at the second keeps it. */
class SteppedCommitLog extends SqliteCommitLog {
  constructor(path, disk) {
    super(path, disk, { isCache: true });
    this.disk = disk;
  }

  sync(epoch) {
    this.disk.onStep("before", "database");
    super.sync(epoch);
    this.disk.onStep("after", "database");
  }

  checkpoint() {
    // A real checkpoint would wait for the real disk, and changes nothing that a test can see.
    this.sync();
  }
}

/**
 * A job's state and one sink's outbox on a `SimulatedDisk`, and a model of what they must hold. After every restart it
 * checks that the state is exactly that of the last acknowledged commit, or of the one that was under way.
 */
export class FragileJob {
  /** What it is doing: "recovery", "rescaling", "conversion", "changes", "commit" or "delivery". */
  phase = "recovery";
  /** How often each kind of step was interrupted, by texts such as "commit sync log". */
  interrupted = new Map();
  powerCuts = 0;
  /** Called before each step. */
  onStep = () => undefined;

  #random;
  #path = join(scratchFolder(), "state.db");
  #disk;
  #log;
  #state;
  #outbox;
  #layout = { parallelism: 2, isBroadcast: false };
  #time = 0;
  /** A commit is `{ epoch, model, outputs }`. The last is the rows of each epoch that the sink has not taken. */
  #acknowledged = { epoch: 0, model: new StateModel(), outputs: new Map() };
  #inFlight;

  /** With `isOld`, it starts from a state in an earlier format. */
  constructor(seed, { isOld = false } = {}) {
    this.#random = seededRandom(seed);
    this.#useDisk(new SimulatedDisk(this.#random));
    if (isOld) {
      const nextChange = changeMaker(this.#random, { kinds: JOURNALLED_KINDS, keys: 150, value: textOf });
      const epochs = [900, 20, 500].map((length) => Array.from({ length }, nextChange));
      this.#acknowledged = {
        epoch: epochs.length,
        model: writeOldJournal(this.#log, epochs),
        outputs: new Map(),
      };
    }
  }

  /** Recovers, and checks the result. */
  restart(layout = this.#layout) {
    const isRescaled = !Bun.deepEquals(layout, this.#layout);
    this.#layout = layout;
    this.phase = "recovery";
    this.#state = new Partitions({ disk: this.#disk, log: this.#log }).recover();
    const named = this.#state.manifest.files.filter(({ length }) => length > 0);
    const sizes = this.#disk
      .list()
      .entries()
      .filter(([, size]) => size > 0);
    if (!Bun.deepEquals(new Map(sizes), new Map(named.map(({ name, length }) => [name, length])))) {
      throw new Error("Recovery has left other files or sizes than the commit names.");
    }
    this.phase = this.#state.manifest.journalBytes > 0 ? "conversion" : isRescaled ? "rescaling" : "recovery";
    this.#state.open(layout.parallelism, layout);

    const { epoch, partitions } = this.#state;
    this.#acknowledged = this.#verified(this.#state);
    this.#inFlight = undefined;
    const task = { name: SINK, epoch: epoch + 1, store: partitions[0].store };
    task.stage = (staged) => this.#state.manifest.stage(task.epoch, staged);
    this.#outbox = { task, writer: new OutboxWriter(task, () => undefined) };
  }

  /** Commits an epoch. With `purges`, all files that have lost a row are then due for cleaning. */
  runEpoch({ changes, outputRows = 0, purges = false, delivers = false, ...options }) {
    const state = this.#state;
    const { task, writer } = this.#outbox;
    const epoch = state.epoch + 1;
    const model = this.#acknowledged.model.clone();
    const outputs = new Map(this.#acknowledged.outputs);
    const isCopy = this.phase === "conversion" || this.phase === "rescaling";
    const nextChange = changeMaker(this.#random, { keys: 150, value: textOf, ...options });

    this.phase = isCopy ? this.phase : "changes";
    for (let count = 0; count < changes; count++) {
      model.applyTo(state, nextChange(), this.#random);
    }
    for (let row = 0; row < outputRows; row++) {
      const text = `${epoch} ${row} ${this.#random()}`.padEnd(50_000);
      outputs.getOrInsert(epoch, []).push(text);
      writer.write(new BatchWriter().add(text).take());
    }

    this.phase = isCopy ? this.phase : "commit";
    this.#inFlight = { epoch, model, outputs };
    this.#time += purges ? PURGE_AFTER_MS : 1;
    state.time = this.#time;
    writer.finishEpoch({ phase: "live" });
    state.commit();
    this.#acknowledged = this.#inFlight;
    task.epoch++;

    this.phase = "delivery";
    if (delivers) {
      state.manifest.trimOutbox(SINK, epoch);
      this.#log.setRecord("delivered", epoch);
      state.manifest.sync();
    }
  }

  /** Runs random epochs until a random step fails. The failure is a power cut, a kill, a failed sync or a full disk. */
  runUntilFailure() {
    const pick = (below) => Math.floor(this.#random() * below);
    const oneOf = (...choices) => choices[pick(choices.length)];
    const fault = oneOf("cut", "cut", "cut", "cut", "kill", "kill", "failsSync", "isFull");
    let stepsLeft = pick(oneOf(15, 60, 150));
    this.onStep = (step) => {
      if (stepsLeft-- !== 0) {
        return;
      }
      if (fault === "cut" || fault === "kill") {
        this.interrupted.set(step, (this.interrupted.get(step) ?? 0) + 1);
        throw new Interruption();
      }
      this.#disk[fault] = true;
    };

    try {
      this.restart(pick(5) > 0 ? this.#layout : { parallelism: 1 + pick(3), isBroadcast: pick(2) === 0 });
      for (;;) {
        this.runEpoch({
          changes: oneOf(0, 3, 3, 30, 30, 400),
          kinds: oneOf(KINDS, [oneOf(...KINDS)]),
          outputRows: oneOf(0, 0, 0, 1, 4),
          purges: pick(4) === 0,
          delivers: pick(2) === 0,
        });
      }
    } catch (error) {
      const isInjected = stepsLeft < 0 && /no space left on device|input\/output error/.test(error.message);
      if (!(error instanceof Interruption || isInjected)) {
        throw error;
      }
    }

    // Without a power cut, the next run finds all writes, and the ones that were not synced are still at risk.
    this.powerCuts += Number(fault === "cut");
    this.#log.close();
    this.#useDisk(
      fault === "cut"
        ? this.#disk.afterPowerCut()
        : Object.assign(this.#disk, { isFull: false, failsSync: false }),
    );
  }

  /** Checks a power cut before each step of `work` and after the last, and gives the kinds of step that there were. */
  cutAtEveryStep(work) {
    const steps = new Set();
    this.onStep = (step) => {
      steps.add(step);
      this.#checkPowerCut();
    };
    work();
    this.#checkPowerCut();
    return [...steps];
  }

  /** Checks a copy of what a power cut would leave now. The job itself goes on. */
  #checkPowerCut() {
    const path = `${this.#path}.copy`;
    for (const suffix of ["", "-wal"].filter((one) => existsSync(this.#path + one))) {
      copyFileSync(this.#path + suffix, path + suffix);
    }

    const disk = this.#disk.afterPowerCut();
    const log = new SteppedCommitLog(path, disk);
    this.#verified(new Partitions({ disk, log }).restart(this.#layout.parallelism, this.#layout));
    this.powerCuts++;
    log.close();
    rmSync(path);
  }

  /** Ends the process between two epochs. */
  kill() {
    this.#log.close();
    this.#useDisk(this.#disk);
  }

  [Symbol.dispose]() {
    this.#log.close();
  }

  #useDisk(disk) {
    this.#disk = disk;
    this.#log = new SteppedCommitLog(this.#path, disk);
    disk.onStep = (step, file) => this.onStep(`${this.phase} ${step} ${file.split(".").at(-1)}`.trim());
  }

  /** Gives the commit that `state` has recovered to, after checking all that it holds. */
  #verified(state) {
    const commit = [this.#acknowledged, this.#inFlight].find((one) => one?.epoch === state.epoch);
    if (commit === undefined) {
      throw new Error(
        `It recovered epoch ${state.epoch}, after ${this.#acknowledged.epoch} was acknowledged.`,
      );
    }
    commit.model.check(state);

    const { reader } = state.log;
    const rowsOf = (epoch) => [...reader.output(SINK, epoch).flatMap((bytes) => Batch.from(bytes).rows())];
    const outputs = new Map(reader.outbox(SINK).map(({ epoch }) => [epoch, rowsOf(epoch)]));
    const delivered = reader.record("delivered") ?? 0;
    if (!Bun.deepEquals(outputs, new Map(commit.outputs.entries().filter(([epoch]) => epoch > delivered)))) {
      throw new Error(`The outbox is not that of epoch ${state.epoch}.`);
    }

    const named = new Set(state.manifest.files.map(({ name }) => name));
    const stray = state.log.blobs().find(({ table, file }) => table === "pieces" && !named.has(file));
    if (stray !== undefined) {
      throw new Error(`A piece of ${stray.file} has outlived it.`);
    }
    return { ...commit, outputs };
  }
}

/** Mostly short, and now and then long enough for a few of them to need a sync of their file. */
function textOf(n) {
  return n.toString(36).repeat(n % 97 === 0 ? 5000 : 1 + (n % 20));
}

/** Runs jobs through random failures until they have had `count` power cuts. Gives the kinds of step that were interrupted. */
export function surviveFailures(firstSeed, count) {
  const steps = new Set();
  for (let seed = firstSeed, cuts = 0; cuts < count; seed++) {
    using job = new FragileJob(seed, { isOld: seed % 2 === 0 });
    try {
      while (job.powerCuts < Math.min(25, count - cuts)) {
        job.runUntilFailure();
      }
      job.onStep = () => undefined;
      job.restart();
    } catch (cause) {
      throw new Error(`Seed ${seed} failed after ${job.powerCuts} power cuts: ${cause.message}`, { cause });
    }
    cuts += job.powerCuts;
    job.interrupted.keys().forEach((step) => void steps.add(step));
  }
  return steps;
}
