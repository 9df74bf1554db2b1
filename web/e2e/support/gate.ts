// Holds a command in a real sandbox until the test lets it go on.
import type { Page } from "playwright-core";
import { expect } from "vitest";
import { threadIdOf } from "./app";
import type { Server } from "./server";

export const WAIT_AT_GATE = "until [ -e /mnt/user-data/uploads/gate ]; do sleep 0.05; done";

export async function openGate(server: Server, page: Page) {
  const body = new FormData();
  body.append("files", new Blob(["open"]), "gate");
  const response = await server.request(`/api/threads/${threadIdOf(page)}/uploads`, { method: "POST", body });
  expect(response.status).toBe(200);
}
