/** A row of MySQL's `products`. */
export interface Product {
  id: number;
  name: string;
}

/** A row of PostgreSQL's `orders`. Its date and price are text, unless the endpoint's options make them numbers. */
export interface Order<Exact extends string | number = string> {
  order_id: number;
  order_name: string;
  order_date: Exact;
  order_price: Exact;
  product_id: number | null;
}

/** A row of MySQL's `clazz_table`. */
export interface Clazz {
  clazz_id: string;
  clazz_name: string;
}

/** A newly enrolled student. */
export interface Student {
  id: number;
  name: string;
  age: number;
  clazzId: string;
  /** Epoch milliseconds. */
  uploadTime: number;
}
