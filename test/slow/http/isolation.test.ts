import { expect, test } from "bun:test";
import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { TestServer, TICKS } from "../../http/server.ts";
import { eventually } from "../../support/eventually.ts";

const PLAIN = `return ${TICKS}.to(print());`;
const IMPORTS = `import process from "node:process"; import { writeFileSync } from "node:fs";`;
/** Leaves a file behind, and never returns. */
const spin = (mark: string) => `writeFileSync("${mark}", ""); for (;;);`;
const argumentsOf = (pid: number) =>
  Bun.spawnSync(["ps", "-ww", "-o", "stat=,args=", "-p", String(pid)]).stdout.toString();
const isAlive = (pid: number) => /^\s*[^Z\s]/.test(argumentsOf(pid));

test("a job that throws, exits or spins takes no other with it, and can be deleted", async () => {
  await using server = await new TestServer()
    .write("sound", PLAIN)
    .write("syntax", "return (;")
    .write("import-throws", PLAIN, `throw new Error("no import");`)
    .write("import-exits", PLAIN, `${IMPORTS} process.exit(0);`)
    .write("row-throws", `return ${TICKS}.map(() => { throw new Error("no row"); }).to(print());`)
    .write(
      "timer-throws",
      `${PLAIN}`,
      `${IMPORTS} if (process.send) setTimeout(() => { throw new Error("no timer"); });`,
    )
    .write("unset", `return values([param("NEEDED")]).to(print());`)
    .write("import-spins", PLAIN, `${IMPORTS} ${spin("import-spins")}`)
    .write("row-spins", `return ${TICKS}.map(() => { ${spin("row-spins")} }).to(print());`, IMPORTS)
    .start();
  await server.submit("sound");

  const failures = {
    syntax: /\S/,
    "import-throws": /no import/,
    "import-exits": /exited with status 0/,
    "row-throws": /no row/,
    "timer-throws": /no timer/,
    unset: /NEEDED is not set/,
  };
  for (const [id, error] of Object.entries(failures)) {
    await server.submit(id);
    await server.until(id, {
      status: "failed",
      lastError: expect.stringMatching(error),
      problems: [{ severity: "error" }],
    });
    expect((await server.request("DELETE", `/jobs/${id}`)).status).toBe(200);
  }

  for (const id of ["import-spins", "row-spins"]) {
    await server.submit(id);
    await eventually(() => expect(existsSync(join(server.folder, id))).toBe(true));
    const { epoch } = await server.until("sound", { status: "running" });
    await eventually(async () => expect((await server.until("sound", {})).epoch).toBeGreaterThan(epoch));

    const stopping = server.request("POST", `/jobs/${id}/stop`);
    const stored = join(server.folder, ".livejoin/.server/jobs", id, "job.json");
    await eventually(() => expect(JSON.parse(readFileSync(stored, "utf8")).state).toBe("stopped"));
    expect((await server.request("DELETE", `/jobs/${id}`)).status).toBe(200);
    expect((await stopping).body.status).toBe("stopped");
  }

  expect(Object.keys(server.processes())).toEqual(["sound"]);
  await server.until("sound", { status: "running", restarts: 0 });
}, 180_000);

test("a process that is killed, as for want of memory, is restarted twice and then has failed", async () => {
  await using server = await new TestServer().write("job", PLAIN).start();
  await server.submit("job");

  for (const restarts of [0, 1, 2]) {
    await server.until("job", { status: "running", restarts });
    process.kill(server.processes().job, "SIGKILL");
  }
  await server.until("job", { status: "failed", lastError: expect.stringContaining("ended by SIGKILL") });
});

test("no process outlives a server that is killed, not even one that spins", async () => {
  await using server = await new TestServer()
    .write("sound", PLAIN)
    .write("spins", spin("spins"), IMPORTS)
    .start();
  await server.submit("spins");
  await server.until(await server.submit("sound"), { status: "running" });
  await eventually(() => expect(existsSync(join(server.folder, "spins"))).toBe(true));
  const pids = Object.values(server.processes());
  expect(pids.map(isAlive)).toEqual([true, true]);

  await server.stop("SIGKILL");
  await eventually(() => expect(pids.map(isAlive)).toEqual([false, false]));
});

test("no secret shows in a response, the log or a command line, and a job is not given the token", async () => {
  const env = { LIVEJOIN_TOKEN: "the-users-own-token", FROM_SECRET: "secret-of-the-environment" };
  const params = {
    URL: "postgres://app:url%2Fpassword@db/shop",
    DB_PASSWORD: "whole-value",
    LICENCE: "unnamed-kind",
  };
  await using server = new TestServer().write(
    "job",
    `const all = [param("URL"), "url/password", param("DB_PASSWORD"), param("FROM_SECRET")].join(" ");
     const licence = param("LICENCE");
     console.log("out", all);
     console.error("err", all, licence);
     return ${TICKS}.map(() => {
       if (existsSync("fail")) throw new Error("refused " + all + " " + licence);
       return { all, hasToken: Boolean(process.env.LIVEJOIN_TOKEN) };
     }).to(print());`,
    `import process from "node:process"; import { existsSync } from "node:fs";`,
  );
  writeFileSync(join(server.folder, ".env"), `LIVEJOIN_TOKEN=${env.LIVEJOIN_TOKEN}`);
  await server.start({ env });
  await server.submit("job", { params });

  const hidden = "postgres://app:***@db/shop *** *** ***";
  using tail = await server.tail("job");
  await eventually(() => expect(tail.changes[0]?.after).toEqual({ all: hidden, hasToken: false }));
  const commandLine = argumentsOf(server.processes().job);
  writeFileSync(join(server.folder, "fail"), "");
  await server.until("job", { status: "failed", lastError: expect.stringContaining(`${hidden} <LICENCE>`) });
  await server.request("GET", "/metrics");
  await server.request("POST", "/jobs", '{"params": {"P": whole-value}}');
  await server.request("POST", "/jobs", { job: params.URL });
  await server.stop();

  expect(server.log).toContain(`job: out ${hidden}\n`);
  expect(server.log).toContain("Bearer $LIVEJOIN_TOKEN");
  for (const secret of [
    ...Object.values(env),
    "url%2Fpassword",
    "url/password",
    "whole-value",
    "unnamed-kind",
  ]) {
    expect(server.log + server.answers + commandLine).not.toContain(secret);
  }
});
