// Joins the changes of MySQL's products with those of PostgreSQL's orders, in windows on a column's time.

import { defineJob, jsonLines, mysql, postgres, tumbling } from "livejoin";
import type { Order, Product } from "../../jobs/rows.ts";

export default defineJob(import.meta, ({ param }) => {
  const products = mysql(param("PRODUCTS_URL")).table<Product & { listed: string }>("products").changes();
  const orders = postgres(param("ORDERS_URL")).table<Order>("orders").changes();

  return orders
    .withEventTime("order_date")
    .windowJoin(products.withEventTime("listed"), {
      on: ["product_id", "id"],
      window: tumbling("1h"),
      select: (order, product) => ({
        order_id: order.order_id,
        price: order.order_price,
        product: product.name,
      }),
    })
    .to(jsonLines(param("OUTPUT")).sink());
});
