// Prints the join of one order with one product.

import { defineJob, print, tumbling, values } from "livejoin";

export default defineJob(import.meta, () => {
  const orders = values([{ product: 1, name: "order" }]).withEventTime(() => 0);
  const products = values([{ product: 1, name: "product" }]).withEventTime(() => 0);

  return orders
    .windowJoin(products, {
      on: ["product", "product"],
      window: tumbling("10s"),
      select: (order, product) => `${order.name} of ${product.name}`,
    })
    .to(print());
});
