import { createServer } from "node:http";
import { expect, test } from "vitest";
import { button, finished, OUTPUTS, replies, send, startApp } from "./support/app";
import { expectTexts, inspect } from "./support/browser";
import { listen } from "./support/listen";

const KEY = "key-of-the-search-service";

/** Tavily's API, and one page. */
async function startWeb() {
  const server = createServer(({ url, headers }, response) => {
    const results = [
      { title: "Red brocket <b>numbers</b>", url: `${origin}/census`, content: "A census of the red brocket deer." },
      { title: "Deer of the Americas", url: "https://deer.test/americas", content: "Ten species, most of them shy." },
    ];
    if (url === "/census") {
      const page = "<title>The 2024 census</title><article><p>Wardens counted 412 animals.</p></article>";
      response.writeHead(200, { "Content-Type": "text/html" }).end(page);
    } else if (headers.authorization === `Bearer ${KEY}`) response.end(JSON.stringify({ results }));
    else response.writeHead(401).end(JSON.stringify({ detail: { error: "Unauthorized" } }));
  });
  const origin: string = await listen(server);
  return origin;
}

test("an admin sets up search, and an answer lists its sources and marks the one that was never seen", async () => {
  const [{ page, model, server }, origin] = [await startApp(), await startWeb()];
  const body = JSON.stringify({ mode: "allowlist", internal_hosts: [new URL(origin).host] });
  await server.request("/api/network", { method: "PUT", headers: { "Content-Type": "application/json" }, body });

  await page.goto(`${server.url}/settings/search`);
  await page.getByLabel("Service").selectOption("Tavily");
  await page.getByLabel("Address").fill(origin);
  await page.getByLabel("API key").fill("wrong");
  await button(page, "Test").click();
  await page.getByText("Tavily does not accept the API key").waitFor();
  await page.getByLabel("API key").fill(KEY);
  await button(page, "Save search").click();
  await page.getByPlaceholder("Saved. Leave empty to keep it").waitFor();
  await button(page, "Test").click();
  await page.getByText("It works.").waitFor();
  await inspect(page, "search-settings");

  await page.goto(server.url);
  await send(page, "How many red brockets are there?");
  (await model.asked()).call("web_search", { query: "red brocket census" }).end();
  (await model.asked()).call("web_fetch", { url: `${origin}/census` }).end();
  const answer = `There are 412 [citation:Census](${origin}/census#total), of one of \
[ten species](https://www.deer.test/americas/). They are declining, says [a study](https://deer.test/study).`;
  (await model.asked()).call("write_file", { path: `${OUTPUTS}/report.md`, content: `# Brockets\n\n${answer}` }).end();
  await model.answer(`${answer} See [the report](report.md).`);
  await finished(page, "There are 412 Census, of one");

  await page.reload();
  const sources = page.getByRole("list", { name: "Sources" }).getByRole("listitem");
  await expectTexts(sources).toEqual([
    expect.stringMatching(/^The 2024 census\s+127\.0\.0\.1:\d+\s+Read$/),
    expect.stringMatching(/^Deer of the Americas\s+deer\.test\s+Seen, not opened$/),
    expect.stringMatching(/^a study\s+deer\.test\s+Not seen by the agent$/),
  ]);
  const marked = 'a:has(+ [aria-label="Not seen by the agent"])';
  await expectTexts(replies(page).locator(marked)).toEqual(["a study"]);
  await button(page, "Search the web for red brocket census").click();
  const hits = page.getByRole("list", { name: "Pages found" }).getByRole("link");
  await expectTexts(hits).toEqual(["Red brocket <b>numbers</b>", "Deer of the Americas"]);
  await page.getByRole("button", { name: /^Read the page/ }).click();
  await page.getByText("Wardens counted 412 animals.").waitFor();
  await button(page, "the report").click();
  await expectTexts(page.getByRole("region", { name: "Files" }).locator(marked)).toEqual(["a study"]);
  await page.setViewportSize({ width: 1360, height: 1200 });
  await inspect(page, "sources");
});
