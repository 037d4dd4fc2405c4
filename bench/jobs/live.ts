// Keeps a PostgreSQL table equal to orders left-joined with products.

import { defineJob, mysql, postgres } from "livejoin";
import type { Order, Product } from "../../jobs/rows.ts";

export default defineJob(import.meta, ({ param }) => {
  const products = mysql(param("PRODUCTS_URL")).table<Product>("products");
  const orders = postgres(param("ORDERS_URL")).table<Order>("orders");

  return orders
    .join(products, {
      type: "left",
      on: ["product_id", "id"],
      select: (order, product) => ({ ...order, product_name: product?.name ?? null }),
    })
    .to(postgres(param("TARGET_URL")).sink("order_details", { key: ["order_id"] }));
});
