// Keeps PostgreSQL's orders left-joined with its products: in the table `order_details` of TARGET_URL if there
// is one, or else in a file.

import { defineJob, jsonLines, postgres } from "livejoin";
import type { Product } from "../inputs/orders.ts";

interface StoredOrder {
  readonly order_id: number;
  readonly order_name: string;
  readonly order_date: string;
  readonly order_price: string;
  readonly product_id: number;
}

// The benchmark's clock starts at this line.
console.log("started");

export default defineJob(import.meta, ({ param }) => {
  const source = postgres(param("SOURCE_URL"));
  const target = param("TARGET_URL", "");

  return source
    .table<StoredOrder>("orders")
    .join(source.table<Product>("products"), {
      type: "left",
      on: ["product_id", "id"],
      select: (order, product) => ({
        order_id: order.order_id,
        order_name: order.order_name,
        order_date: order.order_date,
        order_price: order.order_price,
        product_id: order.product_id,
        product_name: product?.name ?? null,
      }),
    })
    .to(target ? postgres(target).sink("order_details") : jsonLines(param("OUTPUT")).sink());
});
