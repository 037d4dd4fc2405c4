import { defineJob, jsonLines, print, session, sliding, tumbling } from "livejoin";

/** The join that a recorded case describes. */
export function joinCase({ join, outOfOrder }, left, right) {
  const [lefts, rights] = [left, right].map((side) => side.withEventTime("ts", { outOfOrder }));
  const options = { on: ["key", "key"], type: join.type, select: (l, r) => [l?.id ?? null, r?.id ?? null] };

  if (join.kind === "interval") {
    const { lower, upper, lowerExclusive, upperExclusive } = join;
    return lefts.intervalJoin(rights, {
      ...options,
      between: [lower, upper],
      lowerExclusive,
      upperExclusive,
    });
  }

  const windows = {
    tumbling: () => tumbling(join.size, { offset: join.offset }),
    sliding: () => sliding(join.size, join.slide, { offset: join.offset }),
    session: () => session(join.gap),
  };
  return lefts.windowJoin(rights, { ...options, window: windows[join.kind]() });
}

export default defineJob(import.meta, ({ param }) =>
  joinCase(JSON.parse(param("CASE")), jsonLines("left.jsonl").stream(), jsonLines("right.jsonl").stream()).to(
    print(),
  ),
);
