import { customSource } from "livejoin";

/** A stream that a unit test feeds by `name`. */
export function events<T = Record<string, unknown>>(name: string) {
  return customSource<T>(name, function* () {});
}
