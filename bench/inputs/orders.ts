// The generated orders and products. Each row is a function of its index.

import { pick } from "./random.ts";

export const WINDOWS = 10;
export const WINDOW_MS = 10_000;

export interface Product {
  readonly id: number;
  readonly name: string;
}

export interface Order {
  readonly order_id: number;
  readonly order_name: string;
  readonly cents: number;
  readonly product_id: number;
}

/** The size and shape of the live join's input. */
export interface LiveInput {
  /** Inserts and updates together. */
  readonly orders: number;
  readonly products: number;
  /** One change in this many is an update. */
  readonly updateEvery: number;
  /** The percentage of orders that are for the first product. */
  readonly skew: number;
}

/** The size of the tumbling join's input. */
export interface WindowedInput {
  readonly ordersPerWindow: number;
  readonly productsPerWindow: number;
}

export function product(id: number): Product {
  return { id, name: `product ${id}` };
}

/** How many of the first `changes` changes are inserts, which is also the id of the next new order. */
export function insertsAmong(changes: number, { updateEvery }: LiveInput): number {
  return changes - Math.floor(changes / updateEvery);
}

/** A new order, or a new price for any earlier one. One order in a hundred is for a product that does not exist. */
export function orderChange(index: number, input: LiveInput): Order {
  const { products, updateEvery, skew } = input;
  const inserted = insertsAmong(index, input);
  const id = index % updateEvery === updateEvery - 1 ? pick(index, 1, inserted) : inserted;
  const share = pick(id, 2, 100);

  return {
    order_id: id,
    order_name: `order ${id}`,
    cents: pick(index, 3, 100_000),
    product_id: share < skew ? 0 : pick(id, 4, products) + (share === 99 ? products : 0),
  };
}

/** Every product is listed once in each window. */
export function timedProduct(index: number, input: WindowedInput): Product & { time: number } {
  const id = index % input.productsPerWindow;
  return {
    id,
    name: `product ${id} in ${Math.floor(index / input.productsPerWindow)}`,
    time: Math.floor((index * WINDOW_MS) / input.productsPerWindow),
  };
}

export function timedOrder(index: number, input: WindowedInput): Order & { time: number } {
  return {
    order_id: index,
    order_name: `order ${index}`,
    cents: pick(index, 3, 100_000),
    product_id: pick(index, 4, input.productsPerWindow),
    time: Math.floor((index * WINDOW_MS) / input.ordersPerWindow),
  };
}
