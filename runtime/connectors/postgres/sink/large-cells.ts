// Sends a cell of many megabytes to the server in pieces. Given whole, it would be copied three times, by the driver
// and the socket, and the socket would keep that much memory until it closes.
//
// Each piece goes into a setting that lasts for the transaction, which needs no privilege. The statement's parameter
// then lists the names of those settings, and the server joins their values.

import { LARGE_BYTES, makeRoomFor } from "../../../connector.ts";
import type { Cell, CellLists } from "../../sql-sink/target.ts";
import type { PostgresConnection } from "../connection.ts";

const SET_PIECE = "SELECT set_config($1::text, $2::text, true) IS NULL";
const LAST_SINGLE_UNIT = 0xffff;

/** Whether a parameter is one large cell. A row that has one is too large to share its statement with another. */
export function isLargeCell(cells: readonly Cell[]): cells is readonly [string] {
  return cells.length === 1 && (cells[0]?.length ?? 0) >= LARGE_BYTES;
}

/** The SQL for the array of `cells`, which are the parameter at `index`. */
export function arrayOf(cells: readonly Cell[], index: number): string {
  const parameter = `$${index + 1}::text[]`;
  return isLargeCell(cells)
    ? `ARRAY[array_to_string(ARRAY(SELECT current_setting(name) FROM unnest(${parameter}) AS name), '')]`
    : parameter;
}

/** Sends the large cells among a statement's parameters, and gives the parameters with which to run it next. */
export async function sendLargeCells(
  connection: PostgresConnection,
  parameters: CellLists,
): Promise<(readonly Cell[])[]> {
  const sent: (readonly Cell[])[] = [];
  for (const [index, cells] of parameters.entries()) {
    sent.push(isLargeCell(cells) ? await sendPieces(connection, cells[0], index) : cells);
  }
  return sent;
}

async function sendPieces(connection: PostgresConnection, text: string, index: number): Promise<string[]> {
  const names: string[] = [];
  for (let start = 0, end = 0; start < text.length; start = end) {
    end = start + LARGE_BYTES;
    // A surrogate pair stays in one piece.
    end += Number((text.codePointAt(end - 1) ?? 0) > LAST_SINGLE_UNIT);

    const name = `livejoin.cell${index}_${names.length}`;
    makeRoomFor(LARGE_BYTES);
    await connection.execute(SET_PIECE, [name, text.slice(start, end)]);
    names.push(name);
  }
  return names;
}
