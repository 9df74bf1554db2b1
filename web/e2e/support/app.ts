import type { BrowserContextOptions, Locator, Page } from "playwright-core";
import { expect } from "vitest";
import { openPage } from "./browser";
import { MODEL_KEY, startModel, type Model } from "./model";
import { ADMIN_TOKEN, startServer } from "./server";

export const OUTPUTS = "/mnt/user-data/outputs";

/** The content of config.yaml, but that `swift` and `deep` are further settings of those models. */
type Config = { swift?: object; deep?: object } & Record<string, unknown>;

/** A server with two scripted models, the first being the default. */
export async function startStack({ swift, deep, ...config }: Config = {}) {
  const model = await startModel();
  const models = Object.entries({ Swift: swift, Deep: deep }).map(([display_name, settings]) => {
    const name = display_name.toLowerCase();
    return { name, model: name, display_name, base_url: model.url, api_key: MODEL_KEY, ...settings };
  });
  return { model, server: await startServer({ models, ...config }, ADMIN_TOKEN) };
}

/** The same, with a signed-in browser on the start page. */
export async function startApp(config: Config = {}, browser: BrowserContextOptions = {}) {
  const stack = await startStack(config);
  const page = await openPage(browser);
  await signIn(page, stack.server.url);
  return { ...stack, page };
}

export async function signIn(page: Page, url: string) {
  await page.goto(url);
  await page.getByLabel("Link or token").fill(ADMIN_TOKEN);
  await page.keyboard.press("Enter");
  await composer(page).waitFor();
}

export const button = (within: Page | Locator, name: string) => within.getByRole("button", { name, exact: true });

export const composer = (page: Page) => page.getByRole("textbox", { name: "Message", exact: true });

/** What the model has said, one match a reply. */
export const replies = (page: Page) => page.locator("article .markdown");

export const threadIdOf = (page: Page) => new URL(page.url()).pathname.split("/").at(-1)!;

export async function send(page: Page, text: string) {
  await composer(page).fill(text);
  await button(page, "Send").click();
}

/** Waits until the run has ended with this as the last reply. */
export async function finished(page: Page, reply: string) {
  await expect.poll(async () => (await replies(page).allInnerTexts()).at(-1)).toContain(reply);
  await page.getByText("The agent has finished.").waitFor({ state: "attached" });
}

export async function chooseModel(page: Page, name: string) {
  await page.getByRole("button", { name: /^Model: / }).click();
  await page.getByRole("menuitemradio", { name }).click();
}

export async function download(page: Page, link: Locator): Promise<{ name: string; bytes: Buffer }> {
  const [saved] = await Promise.all([page.waitForEvent("download"), link.click()]);
  const chunks = (await (await saved.createReadStream()).toArray()) as Buffer[];
  return { name: saved.suggestedFilename(), bytes: Buffer.concat(chunks) };
}

export const link = (within: Page | Locator, name: string) => within.getByRole("link", { name, exact: true });

export const group = (page: Page, name: string) => page.getByRole("group", { name, exact: true });

export const confirm = (page: Page, verb: string) => button(page.getByRole("alertdialog"), verb).click();

/** Sends a message, and has the model answer it. */
export async function chat({ page, model }: { page: Page; model: Model }, text: string, reply: string) {
  await send(page, text);
  const turn = await model.answer(reply);
  await page.getByText("The agent has finished.").waitFor({ state: "attached" });
  return turn;
}

export const PHONE = { width: 390, height: 780 };
