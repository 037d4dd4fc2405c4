/**
 * A number from 0 to `bound` − 1 that looks random, and depends on `index` and `salt` alone. So any row can be
 * made without those before it, and the peer's `Inputs.java` makes the same ones.
 */
export function pick(index: number, salt: number, bound: number): number {
  let bits = Math.imul(index, 0x9e3779b1) ^ Math.imul(salt, 0x7f4a7c15);
  bits = Math.imul(bits ^ (bits >>> 16), 0x85ebca6b);
  bits = Math.imul(bits ^ (bits >>> 13), 0xc2b2ae35);
  return ((bits ^ (bits >>> 16)) & 0x7fffffff) % bound;
}
