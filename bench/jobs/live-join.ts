// Keeps generated orders, some of which are updated, left-joined with generated products.

import { defineJob, jsonLines } from "livejoin";
import { type LiveInput, orderChange, product } from "../inputs/orders.ts";
import { generated } from "./generated.ts";

export default defineJob(import.meta, ({ param }) => {
  const input: LiveInput = {
    orders: Number(param("ORDERS", "2000000")),
    products: Number(param("PRODUCTS", "100000")),
    updateEvery: Number(param("UPDATE_EVERY", "5")),
    skew: Number(param("SKEW", "0")),
  };
  const products = generated("products", input.products, product).toTable({ key: "id" });
  const orders = generated("orders", input.orders, (index) => orderChange(index, input));

  return orders
    .toTable({ key: "order_id" })
    .join(products, {
      type: "left",
      on: ["product_id", "id"],
      select: (order, product) => ({
        order_id: order.order_id,
        order_name: order.order_name,
        cents: order.cents,
        product_id: order.product_id,
        product_name: product?.name ?? null,
      }),
    })
    .to(jsonLines(param("OUTPUT")).sink());
});
