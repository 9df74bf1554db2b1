import { expect, test } from "vitest";
import { button, composer, download, finished, OUTPUTS, send, startApp } from "./support/app";
import { expectTexts, inspect } from "./support/browser";

const NOTES =
  "---\nname: release-notes\ndescription: Writes <b>notes</b>: short ones.\ntools: [crystal_ball]\n---\nKeep them short.\n";

test("a skill is written, exported, installed again, switched and named with a slash", async () => {
  const { page, model, server } = await startApp();
  await page.goto(`${server.url}/settings/skills`);
  const row = page.getByRole("listitem", { name: "release-notes" });
  const editor = page.getByRole("textbox", { name: "SKILL.md" });
  await button(page, "New skill").click();
  await editor.fill(NOTES.replace("release-notes", "Release Notes"));
  await button(page, "Save").click();
  await page.getByRole("alert").getByText("lower-case letters").waitFor();
  await editor.fill(NOTES);
  await button(page, "Save").click();
  await row.getByText("Writes <b>notes</b>: short ones.").waitFor();
  await row.getByText("does not have: crystal_ball").waitFor();

  const { name, bytes: buffer } = await download(page, row.getByRole("link", { name: "Export" }));
  expect(name).toBe("release-notes.skill");
  await button(row, "Edit").click();
  await expect.poll(() => editor.inputValue()).toBe(NOTES);
  await editor.fill(NOTES.replace("<b>notes</b>", "poems"));
  await inspect(page, "skills-editor");
  await button(row, "Save").click();
  await row.getByRole("paragraph").getByText("Writes poems").waitFor();
  await page.locator("input[type=file]").setInputFiles({ name, mimeType: "application/zip", buffer });
  await button(page, "Replace").click();
  await row.getByText("Writes <b>notes</b>").waitFor();
  const research = page.getByRole("switch", { name: "research", exact: true });
  await Promise.all([page.waitForResponse(/skills\/research$/), research.click()]);
  await page.reload();
  await expect.poll(() => research.isChecked()).toBe(false);
  await page.setViewportSize({ width: 390, height: 800 });
  await inspect(page, "skills-phone");
  await page.setViewportSize({ width: 1360, height: 860 });

  await page.goto(server.url);
  await composer(page).fill("/re");
  const options = page.getByRole("option").locator("span:first-child");
  await expect
    .poll(async () => (await options.allInnerTexts()).slice(0, 2))
    .toEqual(["/release-notes", "/report-generation"]);
  expect(await options.allInnerTexts()).not.toContain("/research");
  await inspect(page, "skills-slash");
  await page.keyboard.press("Escape");
  await expectTexts(options).toEqual([]);
  await page.keyboard.press("Backspace");
  for (const key of ["ArrowDown", "ArrowUp", "Enter"]) await page.keyboard.press(key);
  await page.keyboard.type("for May");
  expect(await composer(page).inputValue()).toBe("/release-notes for May");
  await page.keyboard.press("Enter");
  expect((await model.answer("Noted.")).heard("user")).toContain("Keep them short.");
  await page.getByText("Active skill: release-notes").waitFor();
});

test("a skill that the agent hands back is installed from its card, and can be deleted", async () => {
  const { page, model, server } = await startApp();
  await send(page, "Make a skill of this");
  (await model.asked()).call("activate_skill", { name: "skill-creator" }).end();
  const make = `echo '${NOTES}' > SKILL.md; python3 -m zipfile -c ${OUTPUTS}/notes.skill SKILL.md`;
  (await model.asked()).bash(make, "Pack it").end();
  await model.answer("Here it is.");
  await finished(page, "Here it is.");
  await inspect(page, "skills-card");
  await button(page, "Install").first().click();
  await page.getByText("Installed as /release-notes").waitFor();

  await page.goto(`${server.url}/settings/skills`);
  const row = page.getByRole("listitem", { name: "release-notes" });
  await button(row, "Delete").click();
  await button(page.getByRole("alertdialog"), "Delete").click();
  await row.waitFor({ state: "detached" });
});
