// Joins generated orders with generated products in ten tumbling windows. Every order has one product.

import { defineJob, jsonLines, tumbling } from "livejoin";
import { timedOrder, timedProduct, WINDOW_MS, WINDOWS, type WindowedInput } from "../inputs/orders.ts";
import { generated } from "./generated.ts";

export default defineJob(import.meta, ({ param }) => {
  const input: WindowedInput = {
    ordersPerWindow: Number(param("ORDERS_PER_WINDOW", "1000000")),
    productsPerWindow: Number(param("PRODUCTS_PER_WINDOW", "100000")),
  };
  const products = generated("products", WINDOWS * input.productsPerWindow, (index) =>
    timedProduct(index, input),
  );
  const orders = generated("orders", WINDOWS * input.ordersPerWindow, (index) => timedOrder(index, input));

  return orders
    .withEventTime("time")
    .windowJoin(products.withEventTime("time"), {
      on: ["product_id", "id"],
      window: tumbling(WINDOW_MS),
      select: (order, product) => ({
        order_id: order.order_id,
        cents: order.cents,
        product_name: product.name,
      }),
    })
    .to(jsonLines(param("OUTPUT")).sink());
});
