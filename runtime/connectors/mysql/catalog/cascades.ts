import type { Server } from "../server.ts";
import { Phrase } from "../statements/phrase.ts";
import { tokenize } from "../statements/tokens.ts";
import { type Cascade, isSameColumn } from "./definition.ts";
import { isMissingTable, lookUpColumns, openTable, showCreateTable } from "./lookup.ts";
import { formatName, type TableName } from "./names.ts";

interface ForeignKey {
  readonly columns: readonly string[];
  readonly parent: TableName;
  readonly referenced: readonly string[];
  readonly onDelete: "delete" | "update" | undefined;
  readonly onUpdate: boolean;
}

/** The changes to a table that matter: its deletes perhaps, and updates of some columns. */
interface Interest {
  readonly name: TableName;
  readonly deletes: boolean;
  readonly updates: readonly string[];
}

/** Follows foreign keys upwards, to every logged change that can cause an unlogged one in these columns. */
export async function findCascades(
  server: Server,
  name: TableName,
  columns: readonly string[],
): Promise<Cascade[]> {
  const parents = new Map<string, Interest>();
  const cascades: Cascade[] = [];
  const note = async (interest: Interest): Promise<void> => {
    for (const key of parseForeignKeys(
      await showCreateTable(server, interest.name),
      interest.name.database,
    )) {
      const parent = interestInParent(interest, key);
      if (parent.deletes || parent.updates.length > 0) parents.set(JSON.stringify(parent), parent);
    }
  };

  await note({ name, deletes: true, updates: columns });

  // A map's iterator also visits what is added meanwhile, and each key once, so cycles end.
  for (const parent of parents.values()) {
    const exists = await openParent(server, parent.name, name);
    const all = exists ? await lookUpColumns(server, parent.name) : [];
    const updated = all.filter((column) => parent.updates.some((other) => isSameColumn(column.name, other)));

    cascades.push({
      ...parent.name,
      onDelete: parent.deletes,
      onUpdate: updated.map(({ ordinal }) => ordinal),
    });
    if (exists) await note(parent);
  }
  return cascades;
}

function interestInParent(child: Interest, key: ForeignKey): Interest {
  const isWatched = key.columns.some((column) => child.updates.some((other) => isSameColumn(column, other)));
  const deletes = key.onDelete === "delete" ? child.deletes : key.onDelete === "update" && isWatched;
  return { name: key.parent, deletes, updates: key.onUpdate && isWatched ? key.referenced : [] };
}

/** A parent can be missing, if it was dropped with `foreign_key_checks` off. */
async function openParent(server: Server, parent: TableName, captured: TableName): Promise<boolean> {
  try {
    await openTable(server, parent, `, whose changes cascade to ${formatName(captured)}`);
    return true;
  } catch (error) {
    if (isMissingTable(error)) return false;
    throw error;
  }
}

/** From the CREATE statement, because MariaDB hides the rules in its catalog from a user with only SELECT. */
function parseForeignKeys(statement: string, database: string): ForeignKey[] {
  const names = (clause: Phrase): string[] => clause.bracketed().map((item) => item.name());
  const keys: ForeignKey[] = [];

  for (const clause of new Phrase(tokenize(statement)).bracketed()) {
    if (!/^CONSTRAINT \S+ FOREIGN KEY /.test(clause.outline)) continue;

    const columns = names(clause);
    clause.accept("REFERENCES");
    const parent = clause.tableName(database);
    const referenced = names(clause);

    const rules = clause.outline;
    const setsOnDelete = rules.includes("ON DELETE SET") ? "update" : undefined;
    const onDelete = rules.includes("ON DELETE CASCADE") ? "delete" : setsOnDelete;
    keys.push({ columns, parent, referenced, onDelete, onUpdate: /ON UPDATE (CASCADE|SET)/.test(rules) });
  }
  return keys;
}
