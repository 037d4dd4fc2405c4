import type { Disk } from "../state/files/disk.ts";

/** A `Disk` in memory, so that a unit test leaves no file behind. */
export class MemoryDisk implements Disk {
  protected readonly files = new Map<string, Uint8Array<ArrayBuffer>>();

  pathOf(name: string): string {
    return name;
  }

  list(): Map<string, number> {
    return new Map(Array.from(this.files, ([name, bytes]) => [name, bytes.length]));
  }

  read(name: string, into: Uint8Array, position: number): number {
    const bytes = this.files.get(name)?.subarray(position, position + into.length) ?? [];
    into.set(bytes);
    return bytes.length;
  }

  write(name: string, bytes: Uint8Array, position: number): void {
    const file = this.files.get(name) ?? new Uint8Array();
    const length = Math.max(file.length, position + bytes.length);
    const grown = new Uint8Array(
      length > file.buffer.byteLength ? file.buffer.transfer(2 * length) : file.buffer,
      0,
      length,
    );
    grown.set(bytes, position);
    this.files.set(name, grown);
  }

  truncate(name: string, length: number): void {
    this.files.set(name, this.files.get(name)?.slice(0, length) ?? new Uint8Array());
  }

  remove(name: string): void {
    this.files.delete(name);
  }

  // Memory has nothing to sync or to close.
  sync(_name: string): void {}
  syncFolder(): void {}
  forget(_name: string): void {}
}
