import { expect, test } from "bun:test";
import { surviveFailures } from "../../support/power-cuts.ts";
import { propertySettings } from "../../support/random.ts";

const PARTS = 10;
const { seed, numRuns: CUTS } = propertySettings(10_000);

test.each(Array.from({ length: PARTS }, (_, part) => part + 1))(
  `the state outlasts ${CUTS} power cuts, with kills, failed syncs and a full disk between them: part %d`,
  (part) => {
    const steps = [...surviveFailures(seed + part * CUTS, CUTS / PARTS)];
    for (const phase of ["conversion", "rescaling", "commit"]) {
      expect(steps).toContainValues(
        ["write log", "sync log", "before database", "after database"].map((step) => `${phase} ${step}`),
      );
    }
    expect(steps).toContainValues([
      "commit write index",
      "commit sync index",
      "commit sync output",
      "commit syncFolder",
      "commit remove index",
      "commit remove log",
      "delivery remove output",
      "recovery write log",
      "recovery truncate log",
      "recovery remove log",
    ]);
  },
  900_000,
);
