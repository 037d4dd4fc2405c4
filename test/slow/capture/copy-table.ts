import { defineJob, jsonLines, mysql, postgres } from "livejoin";

/** Copies a table to a file. A row written to `finish_line` comes out after all that was committed before it. */
export default defineJob(import.meta, ({ param }) => {
  const database = param("URL").startsWith("postgres") ? postgres(param("URL")) : mysql(param("URL"));

  return database
    .table(param("TABLE"))
    .union(database.table("finish_line"))
    .to(jsonLines(param("OUTPUT")).sink());
});
