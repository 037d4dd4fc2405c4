import { availableParallelism, cpus } from "node:os";
import { Argument, program } from "commander";
import { measureBacklog } from "./backlog.ts";
import { measureCodec } from "./codec.ts";
import type { Figures } from "./figures.ts";
import { measureGenerator } from "./generator.ts";
import { measureLive } from "./live.ts";

const MEASUREMENTS: Record<string, { title: string; measure(runs: number): Promise<Figures[]> }> = {
  generator: { title: "Generator → window join → file", measure: measureGenerator },
  backlog: { title: "Log backlog → window join → file", measure: measureBacklog },
  codec: { title: "Encoding and decoding a batch, in columns against row by row", measure: measureCodec },
  live: { title: "Source commit → live left join → target commit", measure: measureLive },
};

await program
  .name("bun run bench")
  .addArgument(
    new Argument("[names...]", "what to measure; all by default").choices(Object.keys(MEASUREMENTS)),
  )
  .option("--runs <n>", "runs of each throughput measurement, of which the median is shown", Number, 3)
  .action(async (names: string[], { runs }: { runs: number }) => {
    console.log(`Bun ${Bun.version}, ${availableParallelism()} cores, ${cpus()[0]?.model}`);

    for (const [name, { title, measure }] of Object.entries(MEASUREMENTS)) {
      if (names.length === 0 || names.includes(name)) {
        console.log(`\n${title}`);
        console.table(await measure(runs));
      }
    }
  })
  .parseAsync();
