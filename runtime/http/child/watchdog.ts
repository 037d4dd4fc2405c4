// Ends a job's process, and all that it started, once the server has gone. This is a thread of its own because
// the job's code may never give the main thread back.

import process from "node:process";
import { parentPort, workerData } from "node:worker_threads";

const POLL_MS = 100;

setInterval(() => {
  if (process.ppid !== workerData) {
    process.kill(-process.pid, "SIGKILL");
  }
}, POLL_MS);
parentPort?.postMessage("watching");
