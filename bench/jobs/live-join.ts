// Keeps generated orders, some of which are updated, left-joined with generated products.

import { defineJob, jsonLines } from "livejoin";
import { type LiveInput, type Order, orderChange, product } from "../inputs/orders.ts";
import { generated, interrupted } from "./generated.ts";

export default defineJob(import.meta, ({ param }) => {
  const input: LiveInput = {
    orders: Number(param("ORDERS", "2000000")),
    products: Number(param("PRODUCTS", "100000")),
    updateEvery: Number(param("UPDATE_EVERY", "5")),
    skew: Number(param("SKEW", "0")),
  };
  const afterRestart = Number(param("ORDERS_AFTER_RESTART", "0"));
  const change = (index: number): Order => orderChange(index, input);

  const products = generated("products", input.products, product).toTable({ key: "id" });
  const orders =
    afterRestart > 0
      ? interrupted("orders", input.orders, afterRestart, change)
      : generated("orders", input.orders, change);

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
