import { expect, test } from "vitest";
import { button, chat, composer, confirm, download, group, link, PHONE, send, startApp } from "./support/app";
import { expectTexts, inspect, openPage } from "./support/browser";

const ANN = "ann@example.com";
const PASSWORD = "correct horse battery";

test("an invited member works within a budget, makes a key, and leaves with their data", async () => {
  const {
    page: admin,
    model,
    server,
  } = await startApp({ swift: { pricing: { input_per_million: 2, output_per_million: 8 } } });
  await admin.goto(`${server.url}/settings/users`);
  await admin.getByLabel("Address to invite").fill(ANN);
  await button(admin, "Make a link").click();
  const page = await openPage();
  await page.goto(await admin.locator("code").innerText());
  await inspect(admin, "users");
  await page.getByLabel("Choose a password").fill(PASSWORD);
  await inspect(page, "invitation");
  await page.keyboard.press("Enter");
  await send(page, "Hello");
  (await model.asked()).say("Hello, Ann.").end({ input: 4000, cached: 0, output: 500 });
  await page.getByText("The agent has finished.").waitFor({ state: "attached" });

  await link(admin, "Usage").click();
  await admin.getByRole("figure").filter({ hasText: "By user" }).getByText(ANN).waitFor();
  await button(group(admin, ANN), "Change").click();
  await admin.getByLabel("Tokens a month").fill("4000");
  await admin.keyboard.press("Enter");
  await group(admin, ANN).getByText("Tokens a month: 4,000").waitFor();
  expect((await download(admin, link(admin, "Download as CSV"))).bytes.toString()).toContain(
    `"${ANN}","swift",agent,1,4000,500,0,0.012`,
  );
  await inspect(admin, "usage");
  await send(page, "More");
  await page.getByRole("alert").getByText("Your monthly budget of 4000 tokens is spent.").waitFor();
  await expect.poll(() => composer(page).inputValue()).toBe("More");
  await button(group(admin, ANN), "Go back to the defaults").click();
  await group(admin, ANN).getByText("The defaults").waitFor();
  await chat({ page, model }, "More", "Gladly.");

  await page.goto(`${server.url}/settings/usage`);
  await expectTexts(page.getByRole("navigation", { name: "Sections" }).getByRole("link")).toEqual([
    "Skills",
    "Agents",
    "Memory",
    "Programs",
    "Usage",
    "Account",
  ]);
  await page.setViewportSize(PHONE);
  await page.getByText("The month's budget renews").waitFor();
  await inspect(page, "usage-own");
  await link(page, "Account").click();
  await page.getByLabel("What it is for").fill("CI");
  await page.keyboard.press("Enter");
  const headers = { Authorization: `Bearer ${await page.locator("code").innerText()}` };
  expect(await (await server.request("/api/account", { headers })).json()).toMatchObject({ email: ANN });
  await inspect(page, "account");
  expect((await download(page, link(page, "Export everything"))).bytes.subarray(0, 2).toString()).toBe("PK");
  await button(page, "Delete everything").click();
  await group(page, "Delete everything").getByLabel("to confirm").fill(ANN);
  await group(page, "Delete everything").getByLabel("Current password").fill(PASSWORD);
  await button(page, "Delete for good").click();
  await page.getByLabel("Link or token").waitFor();
  expect((await server.request("/api/account", { headers })).status).toBe(401);

  await link(admin, "Audit log").click();
  await expectTexts(admin.getByRole("list", { name: "Audit log" }).getByRole("listitem").first()).toEqual([
    expect.stringContaining(`Deleted everything of ${ANN}`),
  ]);
  await inspect(admin, "audit");
});

test("a user who is added signs in with a password, and the next one finds no draft of theirs", async () => {
  const { page, server } = await startApp();
  await composer(page).fill("A private draft");
  await page.goto(`${server.url}/settings/users`);
  await button(page, "Add a user").click();
  await page.getByLabel("Email").fill(ANN);
  await page.getByLabel("Password").fill(PASSWORD);
  await button(page, "Add the user").click();
  await group(page, ANN).waitFor();
  await page.context().clearCookies();
  await page.goto(server.url);
  for (const password of ["a wrong guess", PASSWORD]) {
    await page.getByLabel("Email").fill(ANN);
    await page.getByLabel("Password").fill(password);
    await page.keyboard.press("Enter");
    if (password === PASSWORD) break;
    await page.getByRole("alert").getByText("The email address or the password is wrong.").waitFor();
    await inspect(page, "password");
  }
  await expect.poll(() => composer(page).inputValue()).toBe("");
  await page.goto(`${server.url}/settings/account`);
  await button(page, "Sign out everywhere").click();
  await confirm(page, "Sign out everywhere");
  await page.getByLabel("Link or token").waitFor();
});
