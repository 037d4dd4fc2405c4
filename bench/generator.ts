import { type Figures, throughput } from "./figures.ts";
import { BenchJob, type Cost } from "./job-run.ts";

const ORDERS = 4_000_000;
const PRODUCTS = 400_000;

/** Generators → window join → file. */
export async function measureGenerator(runs: number): Promise<Figures[]> {
  const costs: Cost[] = [];
  while (costs.length < runs) {
    using job = new BenchJob("generated", { ORDERS, PRODUCTS });
    costs.push(await job.start().cost);
    await job.expectLines(ORDERS);
  }
  return [throughput(ORDERS + PRODUCTS, costs)];
}
