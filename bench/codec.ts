import { decode, decodeLists, encode, encodeLists } from "../runtime/data/codec.ts";
import { type Figures, percentile, rounded } from "./figures.ts";

const ROWS = 2048;
const BATCHES = 200;

/** What taking rows apart into columns gains over giving them to msgpackr as they are. */
export async function measureCodec(runs: number): Promise<Figures[]> {
  const rows = Array.from({ length: ROWS }, (_, index) => ({
    order_id: index,
    order_name: `篮球订单 ${index}`,
    order_date: "2022-05-13T17:08:22.000000",
    order_price: (index / 100).toFixed(2),
    product_id: index * 7,
  }));

  const rates = Array.from({ length: runs + 1 }, () => [
    rowsPerSecond(() => decode(encode(rows))),
    rowsPerSecond(() => decodeLists(encodeLists({ rows }))),
  ]).slice(1);

  const [byRow = 0, inColumns = 0] = [0, 1].map((way) =>
    percentile(
      rates.map((pair) => pair[way] ?? 0),
      0.5,
    ),
  );
  return [
    {
      "by row, rows/s": rounded(byRow),
      "in columns, rows/s": rounded(inColumns),
      ratio: rounded(inColumns / byRow),
    },
  ];
}

function rowsPerSecond(roundTrip: () => unknown): number {
  const start = performance.now();
  for (let batch = 0; batch < BATCHES; batch++) {
    roundTrip();
  }
  return (ROWS * BATCHES * 1000) / (performance.now() - start);
}
