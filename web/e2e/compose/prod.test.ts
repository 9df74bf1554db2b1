// docker-compose.prod.yml, with a self-signed certificate and its settings in .env and config.yaml.
import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFailed, onTestFinished, test } from "vitest";
import { signIn } from "../support/app";
import { HOST_NAME, openPage } from "../support/browser";
import { MODEL_KEY } from "../support/model";
import { ADMIN_TOKEN } from "../support/server";
import { chartDespite } from "./job";
import { complaintsIn, cloneProject, freePort, serviceOf } from "./project";

test("over TLS, the second runtime finishes the job of one that is killed", { timeout: 600_000 }, async () => {
  const [http, https] = [await freePort(), await freePort()];
  const project = await cloneProject({ BROCKET_ADMIN_TOKEN: ADMIN_TOKEN });
  const model = await project.startModel();
  const settings = {
    COMPOSE_FILE: "docker-compose.prod.yml",
    BROCKET_DOMAIN: HOST_NAME,
    BROCKET_BIND: "127.0.0.1",
    BROCKET_HTTP_PORT: http,
    BROCKET_HTTPS_PORT: https,
    BROCKET_RATE_LIMIT: "50",
    MY_KEY: MODEL_KEY,
  };
  const keep = (name: string, text: string) => writeFileSync(join(project.folder, name), text, { mode: 0o600 });
  keep(
    ".env",
    Object.entries(settings).reduce((text, [name, value]) => `${text}${name}=${value}\n`, ""),
  );
  keep("config.yaml", `models: [{name: mine, base_url: "${model.url}", api_key: $MY_KEY}]`);
  mkdirSync(join(project.folder, "tls"));
  const certificate =
    "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout tls/privkey.pem -out tls/fullchain.pem " +
    `-subj /CN=${HOST_NAME} -addext subjectAltName=DNS:${HOST_NAME}`;
  await project.output("openssl", ...certificate.split(" "));
  let log = "";
  onTestFailed(() => console.error(log));
  onTestFinished(async () => {
    log = await project.compose("logs --tail 30");
    await project.remove();
  });
  await project.up();

  const containers = await project.running();
  const services = ["agent-runtime", "agent-runtime", "gateway", "nginx", "postgres", "sandbox-manager"];
  expect(containers.map(serviceOf).sort()).toEqual(services);
  for (const container of containers) {
    const { RestartPolicy, LogConfig, Memory, NanoCpus, PortBindings } = container.HostConfig;
    const service = serviceOf(container);
    expect([RestartPolicy.Name, LogConfig.Config["max-size"]], service).toEqual(["unless-stopped", "20m"]);
    expect(Math.min(Memory, NanoCpus), service).toBeGreaterThan(0);
    expect(Object.keys(PortBindings ?? {}).sort()).toEqual(service === "nginx" ? ["443/tcp", "80/tcp"] : []);
    expect(container.Config.Env.join().includes(MODEL_KEY), service).toBe(service === "gateway");
  }
  expect(complaintsIn(await project.compose("logs gateway agent-runtime sandbox-manager nginx"))).toEqual([]);

  const origin = `https://${HOST_NAME}:${https}`;
  const trusting = ["--noproxy", "*", "--cacert", "tls/fullchain.pem", "--resolve", `${HOST_NAME}:${https}:127.0.0.1`];
  const curl = (...args: string[]) => project.output("curl", "-sS", ...trusting, ...args);
  expect(await curl("-i", `http://127.0.0.1:${http}/threads/a?b=1`)).toMatch(
    new RegExp(`^HTTP/1.1 308 [^]*Location: ${origin}/threads/a\\?b=1\r`),
  );
  const link = await project.compose("exec -T gateway brocket link");
  expect(link).toContain(origin);
  const signedIn = await curl("-i", link);
  expect(signedIn).toMatch(/^HTTP\/2 303[^]*set-cookie: brocket_session=.*; Secure/);
  expect(signedIn).toContain("strict-transport-security: max-age=");

  const page = await openPage({ ignoreHTTPSErrors: true });
  await signIn(page, origin);
  await chartDespite(page, model, async () => {
    const holders = [];
    for (const { Id } of containers.filter((one) => serviceOf(one) === "agent-runtime")) {
      const metrics = await project.docker("exec", Id, "curl", "-fsS", "http://127.0.0.1:2024/metrics");
      if (metrics.includes("\nbrocket_runs_active 1")) holders.push(Id);
    }
    expect(holders).toHaveLength(1);
    // The engine takes this for a person's wish, and does not start it again.
    await project.docker("kill", holders[0]!);
  });

  const statuses = await curl("--parallel", "-o", "/dev/null", "-w", "%{http_code}\n", `${origin}/icon.svg?[1-2000]`);
  expect(new Set(statuses.split("\n"))).toEqual(new Set(["200", "429"]));
});
