// A compose project in a fresh copy of the repository, on the engine that BROCKET_TEST_DOCKER_HOST names.
import { execFile } from "node:child_process";
import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { cpSync, existsSync, mkdtempSync, rmSync } from "node:fs";
import { createServer, type AddressInfo } from "node:net";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { promisify } from "node:util";
import { startModel } from "../support/model";

const REPOSITORY = resolve("..");
/** What `scripts/with-docker` sets for an engine that can pull nothing. */
const STAND_INS = ["BROCKET_PREBUILT", "BASE_IMAGE", "NGINX_IMAGE", "POSTGRES_IMAGE"];

export interface Container {
  Id: string;
  Config: { Env: string[]; Labels: Record<string, string> };
  State: { Running: boolean; Health?: { Status: string } };
  Mounts: { Source: string; Destination: string }[];
  NetworkSettings: { Networks: Record<string, { IPAddress: string }> };
  HostConfig: {
    PortBindings: Record<string, unknown> | null;
    RestartPolicy: { Name: string };
    LogConfig: { Config: Record<string, string> };
    Memory: number;
    NanoCpus: number;
  };
}

export const serviceOf = (container: Container) => container.Config.Labels["com.docker.compose.service"]!;

export async function freePort(): Promise<string> {
  const server = createServer().listen(0, "127.0.0.1");
  await once(server, "listening");
  const { port } = server.address() as AddressInfo;
  await once(server.close(), "close");
  return String(port);
}

/** `settings` are all that the shell gives to compose. Nothing is started yet. */
export async function cloneProject(settings: Record<string, string>) {
  const engine = process.env.BROCKET_TEST_DOCKER_HOST;
  if (!engine?.startsWith("unix://")) throw new Error("Set BROCKET_TEST_DOCKER_HOST to an engine's unix:// socket.");
  const [folder, name] = [mkdtempSync(join(tmpdir(), "brocket-compose-")), `brocket-test-${randomUUID().slice(0, 8)}`];
  const env = {
    ...Object.fromEntries(["PATH", "HOME", ...STAND_INS].map((name) => [name, process.env[name]])),
    DOCKER_HOST: engine,
    COMPOSE_PROJECT_NAME: name,
    BROCKET_DOCKER_SOCKET: engine.slice("unix://".length),
    BROCKET_EGRESS: "none",
    BROCKET_EMBEDDINGS: "off",
    ...settings,
  };
  const run = (program: string, args: string[], cwd = folder) =>
    promisify(execFile)(program, args, { cwd, env, maxBuffer: 1 << 26 });
  const output = async (program: string, ...args: string[]) => (await run(program, args)).stdout.trim();
  const docker = (...args: string[]) => output("docker", ...args);
  const plugin = await docker("compose", "version").catch(() => undefined);
  const command = plugin ? "docker compose" : "docker-compose";
  /** The rest of a command line, so that redirections work as the manual writes them. */
  const compose = (line: string) => output("sh", "-c", `${command} ${line}`);
  const ids = async (filter: string) => (await docker("ps", "-aq", "--filter", filter)).split("\n").filter(Boolean);

  const listed = await run("git", ["ls-files", "-z", "--cached", "--others", "--exclude-standard"], REPOSITORY);
  for (const file of listed.stdout.split("\0").filter((file) => file && existsSync(join(REPOSITORY, file)))) {
    cpSync(join(REPOSITORY, file), join(folder, file));
  }
  if (process.env.BROCKET_PREBUILT) {
    cpSync(resolve(process.env.BROCKET_BIN ?? "../target/debug/brocket"), join(folder, "prebuilt/brocket"));
    cpSync("dist", join(folder, "prebuilt/web"), { recursive: true });
  }
  // Compose builds only an image that is not there.
  const sandbox = process.env.BROCKET_TEST_SANDBOX_IMAGE;
  if (sandbox) await docker("tag", sandbox, `${name}-sandbox`);

  return {
    folder,
    output,
    docker,
    compose,
    /** All that nginx depends on, which is everything but Qdrant. */
    up: () => compose(`--progress quiet up --detach --wait nginx || { ${command} logs --tail 20 >&2; false; }`),

    async running(): Promise<Container[]> {
      const all = await ids(`label=com.docker.compose.project=${name}`);
      return (JSON.parse(await docker("inspect", ...all)) as Container[]).filter(({ State }) => State.Running);
    },

    /** A scripted model on the host, where a person's Ollama would be. */
    async startModel() {
      const range = await docker("network", "inspect", "bridge", "--format", "{{json (index .IPAM.Config 0)}}");
      // An engine that has only been started once does not list the address that it took.
      const { Subnet, Gateway } = JSON.parse(range) as { Subnet: string; Gateway?: string };
      const host = Gateway ?? Subnet.replace(/0\/\d+$/, "1");
      const model = await startModel(host);
      return { ...model, url: model.url.replace(host, "host.docker.internal") };
    },

    async remove() {
      const files = await docker("volume", "inspect", `${name}_files`, "--format", "{{.Mountpoint}}").catch(() => "");
      await compose("--profile cli down --volumes --timeout 1");
      // Sandboxes outlive their manager by design.
      const sandboxes = await ids(`label=brocket.sandbox=${files}/sandbox`);
      await docker("rm", "--force", ...sandboxes).catch(() => undefined);
      await docker("rmi", "--force", ...["server", "nginx", "sandbox"].map((image) => `${name}-${image}`));
      rmSync(folder, { recursive: true });
    },
  };
}

export type Project = Awaited<ReturnType<typeof cloneProject>>;

/** The warnings and errors in a log. Qdrant is not started here, which the gateway is right to report. */
export const complaintsIn = (log: string) =>
  log
    .split("\n")
    .filter(
      (line) => / (WARN|ERROR) |\[(warn|error)\]/.test(line) && !line.includes("Qdrant failed: nothing answers at"),
    );
