// docker-compose.yml from a clean clone. The tests share one project, since starting it takes most of their time.
import { once } from "node:events";
import { request, type IncomingMessage } from "node:http";
import { json } from "node:stream/consumers";
import { afterAll, beforeAll, beforeEach, expect, onTestFailed, test } from "vitest";
import { button, composer } from "../support/app";
import { HOST_NAME, inspect, openPage } from "../support/browser";
import { WAIT_AT_GATE } from "../support/gate";
import { MODEL_KEY, type Model } from "../support/model";
import { chartDespite } from "./job";
import { complaintsIn, cloneProject, freePort, serviceOf, type Project } from "./project";

/** How long nginx bears a silent stream here. A heartbeat comes every 5 s. */
const SILENCE_SECONDS = 14;
const HEARTBEATS = 4;
const MIB = 1 << 20;

let project: Project;
let origin: string;
let cookie: string;

beforeAll(async () => {
  const port = await freePort();
  origin = `http://127.0.0.1:${port}`;
  project = await cloneProject({ BROCKET_PORT: port, BROCKET_STREAM_TIMEOUT: String(SILENCE_SECONDS) });
  await project.up();
  const link = new URL(await project.compose("exec -T gateway brocket link"));
  const signedIn = await fetch(origin + link.pathname + link.search, { redirect: "manual" });
  cookie = signedIn.headers.get("set-cookie")!.split(";")[0]!;
});
afterAll(() => project.remove());
beforeEach(() => onTestFailed(async () => console.error(await project.compose("logs --tail 30"))));

function call(method: string, path: string, body?: object) {
  const headers = { cookie, origin, "content-type": "application/json", "accept-encoding": "gzip" };
  return fetch(origin + path, { method, headers, body: body && JSON.stringify(body) });
}

async function newThread(): Promise<string> {
  return ((await (await call("POST", "/api/langgraph/threads", {})).json()) as { thread_id: string }).thread_id;
}

function upload(thread: string, name: string, content: BlobPart) {
  const body = new FormData();
  body.append("files", new Blob([content]), name);
  return fetch(`${origin}/api/threads/${thread}/uploads`, { method: "POST", headers: { cookie, origin }, body });
}

/** Saves a new scripted model, and returns it with the body of a run that uses it. */
async function useModel(name: string): Promise<{ model: Model; run: object }> {
  const model = await project.startModel();
  const saved = await call("PUT", `/api/models/${name}`, { model: name, base_url: model.url, api_key: MODEL_KEY });
  expect(saved.status).toBe(200);
  const input = { messages: [{ type: "human", content: "Go" }] };
  return { model, run: { assistant_id: "lead_agent", input, context: { model_name: name } } };
}

const refusal = async (response: Response) => [response.status, await response.json()] as const;
const detail = (words: string) => ({ detail: expect.stringContaining(words) as string });

test("every service is healthy, only nginx has a port, and only the manager sees the engine", async () => {
  const containers = await project.running();
  const those = (keep: (container: (typeof containers)[0]) => unknown) => containers.filter(keep).map(serviceOf).sort();
  const all = ["agent-runtime", "gateway", "nginx", "postgres", "sandbox-manager"];
  expect(those(({ State }) => State.Health?.Status === "healthy")).toEqual(all);
  expect(those(({ HostConfig }) => Object.keys(HostConfig.PortBindings ?? {}).length)).toEqual(["nginx"]);
  expect(those(({ Mounts }) => Mounts.some(({ Source }) => Source.endsWith(".sock")))).toEqual(["sandbox-manager"]);
  const told = those(({ Config }) => Config.Env.includes("BROCKET_QDRANT_URL=http://qdrant:6334"));
  expect(told).toEqual(["agent-runtime", "gateway"]);
  expect(complaintsIn(await project.compose("logs gateway agent-runtime sandbox-manager nginx"))).toEqual([]);

  const { services } = JSON.parse(await project.compose("config --format json")) as { services: { qdrant: object } };
  expect(services.qdrant).toMatchObject({
    image: expect.stringMatching(/:v\d+\.\d+\.\d+$/) as string,
    healthcheck: {},
  });
  expect(services.qdrant).not.toHaveProperty("ports");
});

test("a person signs in, adds a model on the host, and gets a chart although the runtime is killed", async () => {
  const [model, page] = [await project.startModel(), await openPage()];
  const link = /http:\/\/localhost:\S+/.exec(await project.compose("logs gateway"))![0];
  await page.goto(link.replace("localhost", HOST_NAME));
  await page.getByRole("radio", { name: "Ollama" }).check();
  await page.getByLabel("Base URL").fill(model.url);
  await page.getByLabel("Model", { exact: true }).fill("scripted");
  await page.getByLabel("API key").fill(MODEL_KEY);
  await button(page, "Save model").click();
  await composer(page).waitFor();

  const addresses = async () =>
    (await project.running()).filter((one) => serviceOf(one) === "agent-runtime").map((one) => one.NetworkSettings);
  await chartDespite(page, model, async () => {
    const [before] = await addresses();
    await project.compose("kill agent-runtime");
    await page.getByText("Reconnecting…").waitFor();
    const absent = await call("GET", "/api/langgraph/threads/any");
    expect([...(await refusal(absent)), absent.headers.get("retry-after")]).toEqual([503, detail("not answer"), "1"]);
    expect([(await call("GET", "/health")).status, (await call("GET", "/ready")).status]).toEqual([200, 503]);

    // Another container takes its address, so nginx has to look the name up again.
    const squatter = await project.compose("run --detach --no-deps --entrypoint sleep sandbox-manager 300");
    await project.compose("up --detach --no-deps agent-runtime");
    await project.docker("rm", "--force", squatter);
    const outward = ({ Networks }: typeof before & object) =>
      Object.entries(Networks).find(([name]) => name.endsWith("_default"))![1].IPAddress;
    expect((await addresses()).map(outward)).not.toContain(outward(before!));
  });
  await inspect(page, "compose");
  expect(await project.compose("logs nginx")).not.toContain(new URL(link).searchParams.get("token"));
});

test("heartbeats carry a silent tool past nginx's limit on silence, with gzip on", async () => {
  const { model, run } = await useModel("silent");
  const listen = async (route: string, heartbeat: string) => {
    const thread = await newThread();
    const response = await call("POST", `/api/langgraph/threads/${thread}/runs/${route}`, run);
    let [text, opened] = ["", false];
    for await (const piece of response.body!.pipeThrough(new TextDecoderStream()) as unknown as AsyncIterable<string>) {
      text += piece;
      // The command ends only once its listener has had these, so none of them was held back.
      if (!opened && text.split(heartbeat).length > HEARTBEATS) opened = (await upload(thread, "gate", "open")).ok;
    }
    return { encoding: response.headers.get("content-encoding"), text };
  };
  const listeners = Promise.all([listen("stream", ": heartbeat\n"), listen("wait", "\n")]);
  for (let turn = 0; turn < 2; turn++) (await model.asked()).bash(WAIT_AT_GATE).end();
  for (let turn = 0; turn < 2; turn++) await model.answer("Awake.");
  const [stream, wait] = await listeners;
  expect(stream).toEqual({ encoding: null, text: expect.stringMatching(/Awake\.[^]*event: end/) as string });
  expect(wait).toEqual({ encoding: "gzip", text: expect.stringContaining("Awake.") as string });
});

test("a terminal's WebSocket passes, with the cookie and the check of its origin", async () => {
  const [thread, page] = [await newThread(), await openPage()];
  const url = origin.replace("127.0.0.1", HOST_NAME);
  await page.context().addCookies([{ name: "brocket_session", value: cookie.split("=")[1]!, url }]);
  await page.goto(url);
  const printed = await page.evaluate(async (thread) => {
    const socket = new WebSocket(`ws://${location.host}/api/threads/${thread}/terminal`);
    socket.binaryType = "arraybuffer";
    let text = "";
    socket.onmessage = ({ data }: MessageEvent<string | ArrayBuffer>) => {
      if (typeof data !== "string") text += new TextDecoder().decode(data);
      else if (data.includes("ready")) socket.send(new TextEncoder().encode("echo $((6 * 7))th; exit\n"));
    };
    await new Promise((resolve) => (socket.onclose = resolve));
    return text;
  }, thread);
  expect(printed).toContain("42th");

  const headers = { cookie, origin: "http://127.0.0.1:1", "content-type": "application/json" };
  expect((await fetch(`${origin}/api/langgraph/threads`, { method: "POST", headers, body: "{}" })).status).toBe(403);
});

test("the app's files are cached and guarded, and what is internal is not routed", async () => {
  const script = /\/assets\/[\w-]+\.js/.exec(await (await call("GET", "/")).text())![0];
  const headers = async (path: string) => Object.fromEntries((await call("GET", path)).headers);
  const guarded = {
    "content-security-policy": expect.stringContaining("frame-ancestors 'none'") as string,
    "x-content-type-options": "nosniff",
    "referrer-policy": "same-origin",
    server: "nginx",
  };
  const cached = { "cache-control": "public, max-age=31536000, immutable", "content-encoding": "gzip" };
  expect(await headers(script)).toMatchObject({ ...guarded, ...cached });
  expect(await headers("/threads/any")).toMatchObject({ ...guarded, "cache-control": "no-cache" });
  expect(await headers("/api/auth/me")).toMatchObject({ ...guarded, "cache-control": "no-store" });
  expect(await headers("/assets/gone.js")).toMatchObject(guarded);
  expect(await headers("/assets/gone.js")).not.toHaveProperty("cache-control");
  expect(await headers("/")).not.toHaveProperty("strict-transport-security");

  for (const path of ["/metrics", "/internal/run-settings", "/assets/gone.js", "/assets/", "/refused/429"]) {
    expect(await refusal(await call("GET", path)), path).toEqual([404, detail("no such route or file")]);
  }
  expect(await refusal(await call("POST", "/internal/authenticate", {}))).toEqual([404, detail("no such route")]);
  const scraped = await project.compose("exec -T gateway curl -fsS http://sandbox-manager:8002/metrics");
  expect(scraped).toMatch(/^brocket_sandbox_pool_requests_total\{result="hit"\} [1-9]/m);
});

test("nginx's limits on a request are the services' own", async () => {
  const thread = await newThread();
  expect((await upload(thread, "large.bin", new Uint8Array(20 * MIB))).status).toBe(200);

  // Only the head is sent, and the body is of no kind that a service takes. So 413 is nginx's, and 415 a service's.
  const announce = async (path: string, length: number) => {
    const headers = { cookie, "content-length": length, "content-type": "text/plain" };
    const asked = request(origin + path, { method: "POST", headers });
    asked.flushHeaders();
    const [response] = (await once(asked, "response")) as [IncomingMessage];
    const answer = [response.statusCode, await json(response)];
    asked.destroy();
    return answer;
  };
  const uploads = `/api/threads/${thread}/uploads`;
  const limits = (await (await call("GET", `${uploads}/limits`)).json()) as { max_total_size: number };
  const largest = limits.max_total_size + 2 * MIB;
  expect(await announce(uploads, largest)).toEqual([415, detail("multipart")]);
  expect(await announce(uploads, largest + 1)).toEqual([413, detail("BROCKET_MAX_UPLOAD_MB")]);
  expect(await announce("/api/langgraph/threads", 16 * MIB + 1)).toEqual([413, detail("16 MiB")]);
});

test("a backup of the running project comes back into new volumes, with its files, keys and sessions", async () => {
  const [{ model, run }, thread] = [await useModel("kept"), await newThread()];
  const bash = async (command: string) => {
    const waiting = call("POST", `/api/langgraph/threads/${thread}/runs/wait`, run);
    (await model.asked()).bash(command).end();
    const heard = (await model.answer("Done.")).heard("tool");
    await (await waiting).text();
    return heard;
  };
  await bash("echo one > notes; ln -s /run/brocket/secret link");
  await project.compose("run --rm -T cli backup - > saved.tar.gz");
  const restore = () => project.compose("run --rm -T cli restore saved.tar.gz");
  await expect(restore()).rejects.toThrow("A server is using");

  await project.compose("down --volumes");
  await restore();
  // The second start of `prepare`, which must keep the secrets that are there.
  await project.up();
  expect(await bash("echo two >> notes; cat notes; readlink link")).toContain("one\ntwo\n/run/brocket/secret\n");
});

test("too many tries to sign in are refused as JSON, with a time to come back", async () => {
  const tries: Response[] = [];
  while (tries.length < 200 && tries.at(-1)?.status !== 429) {
    tries.push(await call("POST", "/api/auth/session", { token: "wrong" }));
  }
  expect(new Set(tries.map(({ status }) => status))).toEqual(new Set([401, 429]));
  const refused = tries.find(({ status }) => status === 429)!;
  expect([await refused.json(), refused.headers.get("retry-after")]).toEqual([detail("Too many requests"), "2"]);
  expect((await call("GET", "/api/auth/me")).status).toBe(200);
});
