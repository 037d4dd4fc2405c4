/** Settings for fast-check. `SEED` tries other cases, and `RUNS` multiplies their number. */
export function propertySettings(numRuns: number) {
  return { seed: Number(process.env.SEED ?? 20_220_513), numRuns: numRuns * Number(process.env.RUNS ?? 1) };
}

/** Numbers in [0, 1) that follow from `seed` alone. */
export function seededRandom(seed: number) {
  let state = seed >>> 0;
  return () => {
    state = (Math.imul(state, 1_664_525) + 1_013_904_223) >>> 0;
    return state / 2 ** 32;
  };
}
