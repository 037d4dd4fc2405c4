import { Terminal } from "@xterm/headless";

const SIZE = { cols: 64, rows: 50 };

/** Runs a job on a pseudo-terminal, with an emulator to say what a person would see. */
export function onTerminal(file, ...flags) {
  const screen = new Terminal({ ...SIZE, allowProposedApi: true });
  const child = Bun.spawn([process.execPath, file.path, ...flags], {
    cwd: file.folder,
    env: { ...process.env, TERM: "xterm" },
    terminal: { ...SIZE, data: (_, bytes) => screen.write(Uint8Array.from(bytes)) },
  });

  const lines = () => {
    const { active } = screen.buffer;
    const rows = Array.from({ length: active.length }, (_, index) => active.getLine(index));
    const text = rows.map((row) => (row.isWrapped ? "" : "\n") + row.translateToString(true)).join("");
    return text.trim().split("\n");
  };
  const dispose = async () => {
    child.kill("SIGKILL");
    await child.exited;
    child.terminal.close();
  };
  return { child, lines, [Symbol.asyncDispose]: dispose };
}
