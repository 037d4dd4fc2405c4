import { existsSync, statSync } from "node:fs";
import { pathToFileURL } from "node:url";
import { type Command, Option } from "commander";
import manifest from "../../package.json" with { type: "json" };
import { importJob, JOB_EXTENSIONS, type Job } from "../api/define.ts";
import type { ValueOptions } from "../connectors/connection/settings.ts";
import { JobError } from "../failures/errors.ts";
import { type Flags, toOptions, withJobFlags, withRunFlags, withStartFlags } from "./flags.ts";
import { createProgram, EXIT_HELP, examples, execute } from "./program.ts";
import { runHelp, runInForeground } from "./run.ts";
import { addServeCommand } from "./serve.ts";

function jobCommand(name: string): Command {
  return program.command(name).argument("<job>", "the job's file, with or without its extension");
}

function importFile(file: string): Promise<Job> {
  const found = ["", ...JOB_EXTENSIONS]
    .map((extension) => file + extension)
    .find((path) => existsSync(path) && !statSync(path).isDirectory());
  if (found === undefined) {
    throw new JobError("settings", `There is no file ${file}. Give the path of a job.`);
  }
  return importJob(pathToFileURL(found).href);
}

function valueOption(name: keyof ValueOptions, choices: readonly string[]): Option {
  return new Option(`--${name} <form>`, `as the endpoint's option ${name}`).choices(choices);
}

const program = createProgram("livejoin")
  .description("Follows MySQL and PostgreSQL logs and joins them live.")
  .version(manifest.version)
  .addHelpText(
    "after",
    examples(
      ["Write row types for a job", "livejoin types postgres://me@db1/shop orders > rows.ts"],
      ["See what its servers still need", "livejoin check job.ts"],
      ["Run it", "livejoin run job.ts"],
    ),
  )
  .addHelpText("after", EXIT_HELP);

withRunFlags(jobCommand("run"))
  .description("run a job")
  .addHelpText("after", runHelp("livejoin run job.ts"))
  .action(async (file: string, flags: Flags) => runInForeground(await importFile(file), flags));

addServeCommand(program);

withStartFlags(jobCommand("check"))
  .summary("test a job's connections, grants and settings")
  .description(
    "Tests the state, and every source's and sink's connection, grants and settings. Prints each problem, and " +
      "the SQL that fixes it. It changes nothing, and the job may be running. Exits with 2 if there is a problem.",
  )
  .addHelpText(
    "after",
    examples(
      ["Before the first run", "livejoin check job.ts --param ORDERS_URL=postgres://me@db1/shop"],
      ["Would changed code start over the old state?", "livejoin check job.ts --keep-state"],
    ),
  )
  .action(async (file: string, flags: Flags) => {
    const [job, { printCheck }] = await Promise.all([importFile(file), import("./check.ts")]);
    await printCheck(job, toOptions(job, flags));
  });

program
  .command("types")
  .summary("print TypeScript row types from a live database")
  .description(
    "Prints the TypeScript type of each table's rows, as a job gets them, and one for the database.",
  )
  .argument("<url>", "a mysql:// or postgres:// URL")
  .argument("[table...]", "the tables, as a job names them (default: all)")
  .addOption(valueOption("decimals", ["string", "number"]))
  .addOption(valueOption("bigints", ["bigint", "number"]))
  .addOption(valueOption("timestamps", ["string", "millis"]))
  .addOption(valueOption("json", ["string", "parsed"]))
  .addHelpText(
    "after",
    examples(
      ["Every table", 'livejoin types "$PRODUCTS_URL" > rows.ts'],
      [
        "Two tables, with numeric as a number",
        'livejoin types "$ORDERS_URL" orders sales.refunds --decimals number',
      ],
    ),
  )
  .action(async (url: string, tables: string[], values: ValueOptions) =>
    (await import("./types.ts")).printTypes(url, tables, values),
  );

withJobFlags(jobCommand("drop"))
  .option("--cluster <brokers>", "the job ran as a cluster on these Kafka brokers")
  .summary("remove a job's state, slots and publications")
  .description(
    "Removes a stopped job's state, and its slots, publications and markers on the servers. The rows that it wrote stay.",
  )
  .addHelpText(
    "after",
    examples([
      "Give the parameters and the state that it ran with",
      "livejoin drop job.ts --state /var/lib/orders",
    ]),
  )
  .action(async (file: string, flags: Flags) => {
    const [job, { dropJob }] = await Promise.all([importFile(file), import("../launch/drop.ts")]);
    await dropJob(job, toOptions(job, flags));
  });

await execute(program);
