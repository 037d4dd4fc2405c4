import { expect, test } from "bun:test";
import * as fc from "fast-check";
import { describeJob } from "../../../runtime/api/define.ts";
import { assignUnits, unitsOf } from "../../../runtime/cluster/units.ts";
import { Topology } from "../../../runtime/exchange/topology.ts";
import { print, values } from "../../../runtime/index.ts";
import { Plan } from "../../../runtime/plan/plan.ts";
import { propertySettings } from "../../support/random.ts";

const { outputs } = describeJob(
  () => values([1]).toTable().to(print()),
  () => undefined,
);
const topologyOf = (parallelism: number) => new Topology(new Plan(outputs), parallelism);

test("every unit has one owner, and partitions are spread evenly, whatever the members claim", async () => {
  const claims = fc.array(fc.uniqueArray(fc.nat(20)), { minLength: 1, maxLength: 9 });
  const property = fc.property(fc.integer({ min: 1, max: 16 }), claims, (parallelism, held) => {
    const topology = topologyOf(parallelism);
    const shares = assignUnits(topology, held);
    const counts = shares.map(
      (units) => units.filter((unit) => topology.threads[unit - 1]?.role === "partition").length,
    );

    expect(shares.flat().sort((a, b) => a - b)).toEqual(unitsOf(topology));
    expect(Math.max(...counts) - Math.min(...counts)).toBeLessThanOrEqual(1);
  });
  await fc.assert(property, propertySettings(300));
});

test("only the units of a member that leaves move, and only those of one that joins", () => {
  const topology = topologyOf(6);
  const three = assignUnits(topology, [[], [], []]);
  expect(assignUnits(topology, three.toReversed())).toEqual(three.toReversed());

  const two = assignUnits(topology, three.slice(1));
  expect(two).toEqual(three.slice(1).map((units) => expect.arrayContaining(units)));

  const again = assignUnits(topology, [[], ...two]);
  expect(two).toEqual(again.slice(1).map((units) => expect.arrayContaining(units)));
});
