import { Hono } from "hono";

/** The status page and its files. They hold no data, so they need no token. */
export const page: Hono = new Hono();
