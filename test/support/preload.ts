import { afterAll, setDefaultTimeout } from "bun:test";
import { removeSharedServers } from "./servers.ts";

// Tests start real servers and threads, often on a busy machine. The limit only has to catch a hang.
setDefaultTimeout(60_000);

afterAll(removeSharedServers);
