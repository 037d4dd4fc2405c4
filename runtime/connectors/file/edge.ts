import { Buffer } from "node:buffer";
import type { FileHandle } from "node:fs/promises";
import { crc32 } from "node:zlib";

/** How many bytes before an edge identify it. */
const SAMPLE_BYTES = 1024;

/** A place in a file, with a checksum of the bytes before it that tells this file from another. */
export interface Edge {
  readonly length: number;
  readonly checksum: number;
}

/** The edge at `length`. */
export async function edgeAt(file: FileHandle, length: number): Promise<Edge> {
  const sample = Buffer.alloc(Math.min(length, SAMPLE_BYTES));
  const { bytesRead } = await file.read(sample, 0, sample.length, length - sample.length);
  return { length, checksum: crc32(sample.subarray(0, bytesRead)) };
}

/** Whether the file still has the bytes that it had before `edge`. */
export async function hasEdge(file: FileHandle, edge: Edge): Promise<boolean> {
  return (await edgeAt(file, edge.length)).checksum === edge.checksum;
}
