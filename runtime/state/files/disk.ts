/**
 * The folder that holds a job's state files. It is all that the state knows of the file system, so tests can put a
 * disk that fails in its place.
 *
 * What is written can be read at once by every thread. It survives a power cut only after `sync`, and a new file only
 * after `syncFolder` too. Every method throws a `JobError` if the disk fails.
 */
export interface Disk {
  /** Names a file in messages. */
  pathOf(name: string): string;
  /** Every file's size, by its name. */
  list(): Map<string, number>;
  /** Fills `into` from `position` on, and gives the number of bytes that the file had for it. */
  read(name: string, into: Uint8Array, position: number): number;
  /** Writes all of `bytes`, and creates the file if it is missing. */
  write(name: string, bytes: Uint8Array, position: number): void;
  truncate(name: string, length: number): void;
  sync(name: string): void;
  syncFolder(): void;
  /** Deletes a file, if it exists. */
  remove(name: string): void;
  /** Says that this thread is done with a file, so that its space is freed as soon as another thread deletes it. */
  forget(name: string): void;
}
