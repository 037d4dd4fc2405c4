import { decode, decodeLists, encode, encodeLists } from "../../runtime/data/codec.ts";
import type { Bench } from "../harness/bench.ts";
import type { Role } from "../harness/engine.ts";
import { counted } from "../harness/figures.ts";
import type { Contender, Workload } from "../harness/workload.ts";

const ROWS = 2048;
const BATCHES = 200;

/** What taking rows apart into columns gains over giving them to msgpackr as they are. */
export const CODEC: Workload = {
  name: "codec",
  title: "Encoding and decoding",
  contenders: (bench) => [
    contender(bench, "in columns", "livejoin", (rows) => decodeLists(encodeLists({ rows }))),
    contender(bench, "row by row", "reference", (rows) => decode(encode(rows))),
  ],
  targets: [],
};

function contender(
  bench: Bench,
  label: string,
  role: Role,
  roundTrip: (rows: object[]) => unknown,
): Contender {
  const batches = bench.scaled(BATCHES);
  const rows = Array.from({ length: ROWS }, (_, index) => ({
    order_id: index,
    order_name: `篮球订单 ${index}`,
    order_date: "2022-05-13T17:08:22.000000",
    order_price: (index / 100).toFixed(2),
    product_id: index * 7,
  }));

  const time = (): number => {
    const start = performance.now();
    for (let batch = 0; batch < batches; batch++) {
      roundTrip(rows);
    }
    return (performance.now() - start) / 1000;
  };

  return {
    label,
    role,
    input: `${counted(batches)} batches of ${counted(ROWS)} orders`,
    async run() {
      // The first pass is for the compiler.
      time();
      const seconds = time();
      return { seconds, rowsPerSecond: (ROWS * batches) / seconds };
    },
  };
}
