import { unwritable } from "../../runtime/state/errors.ts";
import { MemoryDisk } from "../../runtime/testing/memory-disk.ts";

const SECTOR_BYTES = 512;

/** A disk in memory that counts what is done to it. */
export class CountingDisk extends MemoryDisk {
  reads = 0;
  readBytes = 0;
  writtenBytes = 0;
  /** The names of all files that were ever deleted. */
  removed = [];

  read(name, into, position) {
    this.reads++;
    this.readBytes += into.length;
    return super.read(name, into, position);
  }

  write(name, bytes, position) {
    this.writtenBytes += bytes.length;
    super.write(name, bytes, position);
  }

  remove(name) {
    if (this.files.has(name)) {
      this.removed.push(name);
    }
    super.remove(name);
  }
}

/**
 * A disk that keeps only the promises of `Disk`, and breaks everything else. Reads see every write, as they do through
 * a page cache, but only what was synced is sure to outlast `afterPowerCut`.
 */
export class SimulatedDisk extends CountingDisk {
  /** Called before each step that changes the disk, with the step's name and its file. It may throw. */
  onStep = () => undefined;
  /** Set to make the next sync fail, or the next write and all after it. */
  failsSync = false;
  isFull = false;

  #random;
  /** For each name: the file's `durable` bytes, and the writes and truncations that no sync has covered. */
  #inodes = new Map();
  /** The same, as of the last sync of the folder. */
  #durableInodes = new Map();

  constructor(random, files = new Map()) {
    super();
    this.#random = random;
    for (const [name, bytes] of files) {
      this.files.set(name, bytes.slice());
      this.#inodes.set(name, { durable: bytes, dirty: [] });
    }
    this.#durableInodes = new Map(this.#inodes);
  }

  write(name, bytes, position) {
    this.onStep("write", name);
    const taken = bytes.slice(0, this.isFull ? this.#pick(bytes.length) : bytes.length);
    super.write(name, taken, position);
    this.#inodes
      .getOrInsert(name, { durable: new Uint8Array(), dirty: [] })
      .dirty.push({ position, bytes: taken });
    if (this.isFull) {
      throw unwritable(name, new Error("no space left on device"));
    }
  }

  truncate(name, length) {
    this.onStep("truncate", name);
    this.#inodeOf(name).dirty.push({ length });
    super.truncate(name, length);
  }

  /** As on Linux, a sync that fails drops the dirty pages: they can still be read, and no later sync stores them. */
  sync(name) {
    this.onStep("sync", name);
    const inode = this.#inodeOf(name);
    const dirty = inode.dirty.splice(0);
    inode.durable = applied(inode.durable, this.failsSync ? this.#someOf(dirty) : dirty);
    this.#failIfDue(name);
  }

  syncFolder() {
    this.onStep("syncFolder", "");
    this.#failIfDue("");
    this.#durableInodes = new Map(this.#inodes);
  }

  remove(name) {
    this.onStep("remove", name);
    this.#inodes.delete(name);
    super.remove(name);
  }

  /** One of the disks that a power cut might leave now. This one stays as it is. */
  afterPowerCut() {
    const files = new Map();
    for (const name of new Set([...this.#inodes.keys(), ...this.#durableInodes.keys()])) {
      const inode = (this.#pick(2) === 0 ? this.#inodes : this.#durableInodes).get(name);
      if (inode !== undefined) {
        files.set(name, applied(inode.durable, this.#someOf(inode.dirty)));
      }
    }
    return new SimulatedDisk(this.#random, files);
  }

  /** Keeps none, some or all of the changes. A write may keep only some of its sectors, or leave garbage in them. */
  #someOf(changes) {
    const share = [0, 0.5, 0.9, 1][this.#pick(4)];
    const sectors = changes.flatMap((change) => (change.bytes === undefined ? [change] : sectorsOf(change)));
    const garbled = (change) => ({ ...change, bytes: change.bytes?.map((byte) => ~byte) });
    return sectors.flatMap((change) =>
      this.#random() < share ? [change] : share > 0 && this.#pick(4) === 0 ? [garbled(change)] : [],
    );
  }

  #failIfDue(name) {
    if (this.failsSync) {
      this.failsSync = false;
      throw unwritable(name, new Error("input/output error"));
    }
  }

  #inodeOf(name) {
    if (!this.#inodes.has(name)) {
      throw new Error(`There is no file ${name}.`);
    }
    return this.#inodes.get(name);
  }

  #pick(below) {
    return Math.floor(this.#random() * below);
  }
}

function sectorsOf({ position, bytes }) {
  const sectors = [];
  for (let start = 0, end = 0; start < bytes.length; start = end) {
    end = start + SECTOR_BYTES - ((position + start) % SECTOR_BYTES);
    sectors.push({ position: position + start, bytes: bytes.subarray(start, end) });
  }
  return sectors;
}

/** A file's bytes after some writes and truncations. */
function applied(before, changes) {
  if (changes.length === 0) {
    return before;
  }

  const endOf = ({ position, bytes, length }) => length ?? position + bytes.length;
  const file = new Uint8Array(changes.reduce((most, change) => Math.max(most, endOf(change)), before.length));
  let length = before.length;
  file.set(before);
  for (const change of changes) {
    if (change.bytes === undefined) {
      length = change.length;
      file.fill(0, length);
    } else {
      length = Math.max(length, endOf(change));
      file.set(change.bytes, change.position);
    }
  }
  return file.subarray(0, length);
}
