// A person's own way into the sandbox: the terminal, the folders, and the network's policies.
import { createServer } from "node:http";
import type { Page } from "playwright-core";
import { expect, test } from "vitest";
import { button, finished, send, startApp } from "./support/app";
import { expectTexts, inspect } from "./support/browser";
import { listen } from "./support/listen";

type App = Awaited<ReturnType<typeof startApp>>;

const PHONE = { viewport: { width: 375, height: 720 }, hasTouch: true, isMobile: true };

const terminalOf = (page: Page) => page.getByRole("region", { name: "Terminal" });
const expectScreen = (page: Page) => expect.poll(() => terminalOf(page).locator(".xterm-rows").innerText());

async function enter(page: Page, command: string) {
  await page.keyboard.insertText(command);
  await page.keyboard.press("Enter");
}

/** A turn with one command. Returns all that the model has heard from tools. */
async function turnWith({ page, model }: App, command: string, reply: string) {
  await send(page, "Go on.");
  (await model.asked()).bash(command).end();
  const last = await model.asked();
  last.say(reply).end();
  await finished(page, reply);
  return last.heard("tool");
}

async function openTerminal(page: Page) {
  await button(page, "Terminal").click();
  await expectScreen(page).toContain("workspace$");
}

test("a person works in the terminal, finds the files in the folders, and the agent goes on with them", async () => {
  const app = await startApp();
  const { page } = app;
  const scripts: string[] = [];
  page.on("request", (request) => scripts.push(request.url()));
  await turnWith(app, "mkdir notes; echo '# From the agent' > notes/plan.md", "The plan is written.");
  expect(scripts.join()).not.toContain("TerminalDock");

  await openTerminal(page);
  expect(scripts.join()).toContain("TerminalDock");
  await enter(page, "echo '<b>é 中</b>' >> notes/plan.md; ls --color; cat notes/plan.md");
  await expectScreen(page).toMatch(/# From the agent\s+<b>é 中<\/b>/);

  await page.getByRole("button", { name: /^Files/ }).click();
  const files = page.getByRole("region", { name: "Files" });
  await button(files, "workspace").click();
  await button(files, "notes").click();
  const entries = files.getByRole("list", { name: "Folder's contents" }).getByRole("listitem");
  await expectTexts(entries).toEqual([expect.stringContaining("plan.md")]);
  await terminalOf(page).locator(".xterm").click();
  await enter(page, "printf 'a,b\\n1,2\\n' > 'notes/50% #1.csv'");
  await expectTexts(entries).toEqual([expect.stringContaining("50% #1.csv"), expect.stringContaining("plan.md")]);
  await inspect(page, "terminal-and-folders");
  await entries.first().click();
  await files.getByRole("cell", { name: "2", exact: true }).waitFor();
  await button(files, "All files").click();
  await expectTexts(entries).toHaveLength(2);
  await button(files, "Close files").click();

  await button(page, "Enlarge terminal").click();
  const rows = terminalOf(page).locator(".xterm-rows > div");
  await expect.poll(() => rows.count()).toBeGreaterThan(30);
  await enter(page, "clear; echo rows-$(stty size)");
  await expectScreen(page).toContain(`rows-${await rows.count()} `);
  await button(page, "Shrink terminal").click();

  // Far more than the page takes in unacknowledged.
  await enter(page, "seq 100000; yes");
  await expectScreen(page).toMatch(/^y\s+y/);
  await page.keyboard.press("Control+C");
  await expectScreen(page).toContain("workspace$");
  await enter(page, "exit 3");
  await page.getByText("The shell exited with code 3.").waitFor();
  await inspect(page, "terminal-ended");
  await button(page, "New shell").click();
  await enter(page, "echo again-$((1 + 1))");
  await expectScreen(page).toContain("again-2");
  await page.keyboard.press("Shift+Tab");
  await page.keyboard.press("Enter");
  await terminalOf(page).waitFor({ state: "detached" });

  expect(await turnWith(app, "cat notes/plan.md", "I have read it.")).toContain("<b>é 中</b>");
  await openTerminal(page);
  await app.server.kill();
  await page.getByText("The connection was lost.").waitFor();
});

test("an admin opens a host, and a thread shows its refusals and narrows its network", async () => {
  const host = new URL(await listen(createServer((_, response) => response.end("reached")))).host;
  const app = await startApp();
  const { page } = app;
  const visit = `curl -sSp --noproxy '' http://${host}/`;
  const sheet = page.getByRole("dialog", { name: "Network" });

  await page.getByRole("link", { name: "Settings" }).click();
  await page.getByRole("link", { name: "Network" }).click();
  const settings = page.getByRole("region", { name: "Network" });
  await settings.getByLabel("Listed hosts").check();
  await settings.getByLabel("Internal hosts").fill(`http://${host}/`);
  await button(settings, "Save network").click();
  await expectTexts(settings.getByRole("alert")).toEqual([expect.stringContaining("is not a host")]);
  await settings.getByLabel("Internal hosts").fill(host);
  await button(settings, "Save network").click();
  await settings.getByText("Saved. It applies at once.").waitFor();
  await inspect(page, "network-settings");

  await page.goto(app.server.url);
  await button(page, "Network").click();
  await sheet.getByLabel("Nothing").check();
  await button(sheet, "Close network").click();
  expect(await turnWith(app, visit, "It is closed.")).toContain("the thread's policy allows no connections");

  await button(page, "Network narrowed 1 refused").click();
  await expectTexts(sheet.getByRole("listitem")).toEqual([expect.stringContaining(host)]);
  await sheet.getByLabel("Listed hosts").check();
  await sheet.getByLabel("Allowed hosts").fill(`packages.test, ${host}`);
  await button(sheet, "Save").click();
  await sheet.getByText("Saved. It applies at once.").waitFor();
  await inspect(page, "network-thread");
  await button(sheet, "Close network").click();
  expect(await turnWith(app, visit, "It is open.")).toMatch(/reached$/);
});

test("the terminal, the folders and the network fit a phone", async () => {
  const app = await startApp({}, PHONE);
  const { page } = app;
  await turnWith(app, `touch ${"a-long-name-".repeat(8)}.txt; mkdir data; curl -s http://site.test/`, "Done.");
  await openTerminal(page);
  await enter(page, "echo asleep | tr a-z A-Z | cat - /dev/tty");
  await expectScreen(page).toContain("ASLEEP");
  await button(page, "Ctrl-C").tap();
  await expectScreen(page).toMatch(/\^C\s+\S+workspace\$/);
  await inspect(page, "phone-terminal");
  await button(page, "Files").tap();
  await button(page, "workspace").tap();
  await button(page, "data").waitFor();
  await inspect(page, "phone-folders");
  await button(page, "Close files").tap();
  await button(page, "Network 1 refused").tap();
  await page.getByRole("dialog").getByText("site.test:80").waitFor();
  await inspect(page, "phone-network");
});
