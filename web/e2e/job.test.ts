import type { Page } from "playwright-core";
import { expect, test } from "vitest";
import { button, composer, download, finished, OUTPUTS, send, startApp, threadIdOf } from "./support/app";
import { expectTexts, inspect, openPage } from "./support/browser";
import { openGate, WAIT_AT_GATE } from "./support/gate";
import { MODEL_KEY, startModel } from "./support/model";
import { startServer } from "./support/server";

const SALES = "region,sales\nNorth,120\nSouth,75\nNorth,30\nWest,205\n";

const CHART_SCRIPT = `import collections, csv
totals = collections.Counter()
for row in csv.DictReader(open("/mnt/user-data/uploads/sales.csv")):
    totals[row["region"]] += int(row["sales"])
bars = [f'<rect id="{name}" y="{10 + 40 * at}" width="{total}" height="30" fill="peru"/>'
        for at, (name, total) in enumerate(totals.items())]
with open("${OUTPUTS}/chart.svg", "w") as chart:
    chart.write(f'<svg xmlns="http://www.w3.org/2000/svg" width="240" height="130">{"".join(bars)}</svg>')
print("total", sum(totals.values()))
`;

const SUMMARY = `## Sales by region

| Region | Sales |
| --- | ---: |
| West | 205 |
| North | 150 |

That is $205 against $150, and the mean is $\\bar{x} = 143.3$:

\\[ \\bar{x} = \\frac{1}{n} \\sum_i x_i \\]

\`\`\`python
print("done")
\`\`\`
`;

async function drag(page: Page, type: string, name: string, content: string) {
  const dataTransfer = await page.evaluateHandle(
    ([name, content]) => {
      const data = new DataTransfer();
      data.items.add(new File([content], name));
      return data;
    },
    [name, content] as const,
  );
  await page.locator("main").dispatchEvent(type, { dataTransfer });
}

const panelOf = (page: Page) => page.getByRole("region", { name: "Files" });

test("a person signs in by the link, sets up a model, drops a CSV and downloads its chart", async () => {
  const model = await startModel();
  const server = await startServer({}, undefined);
  const page = await openPage();
  await page.goto(await server.link());

  await page.getByRole("radio", { name: "Ollama" }).check();
  expect(await page.getByLabel("Base URL").inputValue()).toBe("http://localhost:11434/v1");
  await page.getByLabel("Base URL").fill(model.url);
  await page.getByLabel("Model", { exact: true }).fill("scripted");
  await page.getByLabel("API key").fill("wrong");
  await button(page, "Test").click();
  await expectTexts(page.getByRole("alert")).toEqual([expect.stringMatching(/key/i)]);
  await inspect(page, "setup");
  await page.getByLabel("API key").fill(MODEL_KEY);
  await button(page, "Test").click();
  await page.getByText("It works").waitFor();
  await button(page, "Save model").click();

  await composer(page).waitFor();
  await drag(page, "dragenter", "sales.csv", SALES);
  await page.getByText("Drop to attach").waitFor();
  await drag(page, "drop", "sales.csv", SALES);
  await inspect(page, "start");
  await send(page, "Summarise this and chart it");

  const first = await model.asked();
  expect(JSON.stringify(first.request.messages)).toContain("/mnt/user-data/uploads/sales.csv");
  first.think("I should total it by region.");
  await page.getByText("I should total it by region.").waitFor();
  first.call("write_file", { path: "chart.py", content: CHART_SCRIPT }).end();
  (await model.asked()).bash("python3 chart.py", "Draw the chart").end();
  expect((await model.answer(SUMMARY)).heard("tool")).toContain("total 430");
  await finished(page, "That is $205 against $150");

  await expectTexts(page.getByRole("cell")).toEqual(["West", "205", "North", "150"]);
  await expect.poll(() => page.locator(".katex").count()).toBe(2);
  await expectTexts(page.locator(".markdown .hljs-string")).toEqual(['"done"']);
  await button(page, "Draw the chart").click();
  await expectTexts(page.getByRole("group", { name: "Output" })).toEqual(["total 430"]);

  await button(page, "Open chart.svg").click();
  const picture = panelOf(page).getByRole("img", { name: "chart.svg" });
  await expect.poll(() => picture.evaluate((image: HTMLImageElement) => image.naturalWidth)).toBe(240);
  await inspect(page, "result");
  const saved = await download(page, panelOf(page).getByRole("link", { name: "Download chart.svg" }));
  expect(saved.name).toBe("chart.svg");
  expect(saved.bytes.toString()).toContain('<rect id="North" y="10" width="150"');
});

test("a command's output shows while it runs, and once when it has ended", async () => {
  const { page, model, server } = await startApp();
  await send(page, "Count");
  (await model.asked()).say("Counting.").bash(`echo one; ${WAIT_AT_GATE}; echo two`, "Count slowly").end();
  const output = page.getByRole("group", { name: "Output" });
  await expectTexts(output).toEqual(["one"]);
  await inspect(page, "running");

  await page.reload();
  await expectTexts(output).toEqual(["one"]);
  await openGate(server, page);
  await model.answer("Counted.");
  await finished(page, "Counted.");
  await button(page, "Count slowly").click();
  await expectTexts(output).toEqual(["one\ntwo"]);
});

test("the panel shows each kind of file, and a page's script cannot reach the app", async () => {
  const { page, model } = await startApp();
  const gbk = Buffer.from("b3c7cad03bcffac1bf0d0ab1b1bea93b312c350d0a", "hex");
  await page.locator("input[type=file]").setInputFiles({ name: "销量 #1.csv", mimeType: "text/csv", buffer: gbk });
  await send(page, "Make things");
  const script = "let seen = 'isolated'; try { seen = parent.document.title } catch {} document.write(seen)";
  (await model.asked())
    .call("write_file", { path: `${OUTPUTS}/page.html`, content: `<body><script>${script}</script>` })
    .call("write_file", { path: `${OUTPUTS}/report.md`, content: "# Report\n\nSee [the code](main.py)." })
    .call("write_file", { path: `${OUTPUTS}/main.py`, content: "import this\n" })
    .bash(`cd ${OUTPUTS}; head -c 64 /dev/zero > data.bin; touch empty.txt; seq 400000 > long.csv`)
    .end();
  await model.answer("Made.");
  await finished(page, "Made.");
  const panel = panelOf(page);
  const open = (name: string) => button(page.locator("article"), `Open ${name}`).click();

  await open("page.html");
  await expectTexts(panel.frameLocator("iframe").locator("body")).toEqual(["isolated"]);
  await panel.getByRole("radio", { name: "Source" }).check();
  await panel.getByText("parent.document.title").waitFor();

  await open("report.md");
  await panel.getByRole("heading", { name: "Report", exact: true }).waitFor();
  await inspect(page, "panel-markdown");
  await button(panel, "the code").click();
  await expectTexts(panel.locator(".hljs-keyword")).toEqual(["import"]);

  await page.getByRole("list", { name: "Attached" }).getByRole("button").click();
  await expectTexts(panel.locator("th, td")).toEqual(["城市", "销量", "北京", "1,5"]);
  await button(panel, "Read as GBK").waitFor();
  await inspect(page, "panel-table");
  expect((await download(page, panel.getByRole("link"))).bytes).toEqual(gbk);

  await open("long.csv");
  await panel.getByText("The first 1,000 rows").waitFor();
  await open("data.bin");
  await panel.getByText("This file has no preview").waitFor();
  await open("empty.txt");
  await panel.getByText("This file is empty").waitFor();

  await button(panel, "All files").click();
  await expect.poll(() => panel.getByRole("button", { name: /^Open / }).count()).toBe(7);
  await expect.poll(() => panel.getByRole("list", { name: "Folder's contents" }).getByRole("listitem").count()).toBe(3);
  await inspect(page, "panel-list");
  await page.keyboard.press("Escape");
  await panel.waitFor({ state: "detached" });
});

test("a presented file from the workspace and a picture with no size of its own both show", async () => {
  const { page, model } = await startApp();
  await send(page, "Draw");
  const content = '<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 2 1"><circle r="1"/></svg>';
  (await model.asked())
    .call("write_file", { path: "dot.svg", content })
    .call("present_files", { filepaths: ["dot.svg"] })
    .end();
  await model.answer("Drawn.");
  const picture = page.locator("article").getByRole("img", { name: "dot.svg" });
  await expect.poll(async () => (await picture.boundingBox())?.width).toBeGreaterThan(100);
  expect((await download(page, page.getByRole("link", { name: "Download dot.svg" }))).bytes.toString()).toBe(content);
});

test("a file past the limit is refused by name, and the message is kept", async () => {
  const { page, model } = await startApp({ uploads: { max_file_size: 1024 } });
  await drag(page, "drop", "big.csv", "x".repeat(3072));
  await send(page, "Read this");
  await expectTexts(page.getByRole("alert")).toEqual(["“big.csv” is 3 KB, and a file may be 1 KB at most."]);
  expect(await composer(page).inputValue()).toBe("Read this");

  await button(page, "Remove big.csv").click();
  await button(page, "Send").click();
  await model.answer("Nothing to read.");
  await finished(page, "Nothing to read.");
  await expectTexts(page.locator("nav a[href^='/threads/']")).toEqual(["Read this"]);
});

test("deleting a thread removes it from the list and from the server", async () => {
  const { page, model, server } = await startApp();
  await send(page, "Short-lived");
  await model.answer("Noted.");
  await finished(page, "Noted.");
  const [address, threadId] = [page.url(), threadIdOf(page)];

  await page.getByRole("link", { name: "Short-lived" }).hover();
  await button(page, "More for “Short-lived”").click();
  await page.getByRole("menuitem", { name: "Delete" }).click();
  await inspect(page, "delete");
  await button(page, "Delete").click();
  await page.getByText("Your threads will be listed here.").waitFor();
  expect((await server.request(`/api/langgraph/threads/${threadId}`)).status).toBe(404);

  await page.goto(address);
  await page.getByRole("heading", { name: "No such thread" }).waitFor();
  await inspect(page, "gone");
});
