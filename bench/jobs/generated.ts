// Joins generated orders with generated products in ten tumbling windows. Every order has one product.

import { customSource, defineJob, jsonLines, type SourceItem, type Stream, tumbling } from "livejoin";

const WINDOWS = 10;
const WINDOW_MS = 10_000;

function generated<T extends { time: number }>(
  name: string,
  rows: number,
  make: (index: number, time: number) => T,
): Stream<T> {
  function* generate(_signal: AbortSignal, last = -1): Generator<SourceItem<T, number>> {
    for (let index = last + 1; index < rows; index++) {
      yield { row: make(index, Math.floor((index * WINDOWS * WINDOW_MS) / rows)), position: index };
    }
  }
  return customSource<T, number>(name, generate).withEventTime((row) => row.time);
}

export default defineJob(import.meta, ({ param }) => {
  const perWindow = Math.floor(Number(param("PRODUCTS")) / WINDOWS);

  const products = generated("products", perWindow * WINDOWS, (index, time) => ({
    id: index % perWindow,
    name: `product ${index % perWindow}`,
    time,
  }));
  const orders = generated("orders", Number(param("ORDERS")), (index, time) => ({
    order_id: index,
    order_name: `order ${index}`,
    order_price: (index % 10_000) / 100,
    product_id: ((index % perWindow) * 7919) % perWindow,
    time,
  }));

  return orders
    .windowJoin(products, {
      on: ["product_id", "id"],
      window: tumbling(WINDOW_MS),
      select: (order, product) => ({
        order_id: order.order_id,
        price: order.order_price,
        product: product.name,
      }),
    })
    .to(jsonLines(param("OUTPUT")).sink());
});
