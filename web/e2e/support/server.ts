// The real binary, with its own data folder and nothing from the environment of whoever runs the tests.
import { spawn, type ChildProcess } from "node:child_process";
import { once } from "node:events";
import { existsSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { expect, onTestFailed, onTestFinished } from "vitest";
import { listen } from "./listen";

export const ADMIN_TOKEN = "admin-token-of-the-browser-tests";

const BINARY = resolve(process.env.BROCKET_BIN ?? "../target/debug/brocket");

/** `config` is the content of config.yaml. */
export async function startServer(config: object, adminToken: string | undefined, env: Record<string, string> = {}) {
  if (!existsSync(BINARY)) throw new Error(`${BINARY} is missing. Run \`cargo build\`, or set BROCKET_BIN.`);
  const folder = mkdtempSync(join(tmpdir(), "brocket-e2e-"));
  // Sandboxes outlive the server by design, so they are told to end soon by themselves.
  const sandbox = { backend: "process", idle_seconds: 5, grace_seconds: 30, command_timeout_seconds: 90 };
  // What one thread of a test recalled of another would depend on the timing, so a test has to ask for it.
  const memory = { injection_enabled: false, extraction_enabled: false };
  writeFileSync(join(folder, "config.yaml"), JSON.stringify({ sandbox, memory, ...config }));

  let child: ChildProcess;
  let printed = "";
  let log = "";

  async function waitFor(pattern: RegExp): Promise<string> {
    await expect.poll(() => pattern.test(printed) || child.exitCode !== null).toBe(true);
    const found = pattern.exec(printed)?.[1];
    if (!found) throw new Error(`The server ended:\n${log}`);
    return found;
  }

  const noSearch = await listen(createServer((_, response) => response.writeHead(404).end()));

  function launch(port: string) {
    printed = "";
    child = spawn(BINARY, ["serve", "--port", port, "--data-dir", join(folder, "data")], {
      cwd: folder,
      env: {
        PATH: process.env.PATH,
        HOME: folder,
        BROCKET_ADMIN_TOKEN: adminToken,
        BROCKET_LOG: "warn",
        BROCKET_EGRESS: "none",
        BROCKET_EMBEDDINGS: "off",
        BROCKET_SEARCH_URL: noSearch,
        ...env,
      },
    });
    child.stdout!.on("data", (text) => (printed += text));
    child.stderr!.on("data", (text) => (log += text));
    return waitFor(/listening on (\S+)\n/);
  }

  async function kill() {
    if (child.kill("SIGKILL")) await once(child, "exit");
  }

  onTestFailed(() => console.error(`The server's log:\n${log}`));
  onTestFinished(async () => {
    await kill();
    rmSync(folder, { recursive: true, force: true, maxRetries: 5 });
  });
  const url = await launch("0");

  const request = (path: string, init?: RequestInit) =>
    fetch(url + path, { ...init, headers: { Authorization: `Bearer ${ADMIN_TOKEN}`, ...init?.headers } });

  /** JSON both ways, as the admin. It must succeed. */
  async function send(method: string, path: string, body?: object) {
    const response = await request(path, {
      method,
      headers: { "Content-Type": "application/json" },
      body: JSON.stringify(body),
    });
    if (!response.ok) throw new Error(`${path} answered ${response.status}: ${await response.text()}`);
    return (await response.json()) as Record<string, unknown>;
  }

  return {
    url,
    link: () => waitFor(/(http:\S+\/api\/auth\/link\S+)\s/),
    kill,
    restart: () => launch(new URL(url).port),
    request,
    send,
  };
}

export type Server = Awaited<ReturnType<typeof startServer>>;
