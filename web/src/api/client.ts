import { QueryClient } from "@tanstack/react-query";
import createClient from "openapi-fetch";
import { t } from "@/i18n";
import type { paths } from "./schema";

export const api = createClient<paths>();

export const ACCOUNT_KEY = ["account"];

export const queryClient = new QueryClient({
  defaultOptions: {
    // The server is often on this very machine, so the browser's idea of "offline" says nothing.
    queries: { networkMode: "always", retry: (failures, error) => failures < 2 && isTransient(error) },
    mutations: { networkMode: "always" },
  },
});

export class ApiError extends Error {
  constructor(
    /** 0 when no answer came. */
    readonly status: number,
    message: string,
  ) {
    super(message);
  }
}

export const unreachable = () => new ApiError(0, t("Brocket cannot be reached. Check that the server is running."));

export const hasStatus = (error: unknown, status: number) => error instanceof ApiError && error.status === status;

export const isTransient = (error: unknown) =>
  error instanceof ApiError && (error.status === 0 || error.status === 429 || error.status >= 500);

/** The error for a refused request. A 401 also brings up the sign-in page, wherever it came from. */
export function refusal(status: number, body: unknown): ApiError {
  if (status === 401) queryClient.setQueryData(ACCOUNT_KEY, null);
  const detail = (body as { detail?: unknown } | null | undefined)?.detail;
  return new ApiError(
    status,
    typeof detail === "string" ? detail : t("The server answered with status {{status}}.", { status }),
  );
}

/** The data of an `api` call, or an `ApiError` that can be shown as it is. */
export async function unwrap<T>(call: Promise<{ data?: T; error?: unknown; response: Response }>): Promise<T> {
  const { data, error, response } = await call.catch(() => Promise.reject(unreachable()));
  if (!response.ok) throw refusal(response.status, error);
  return data as T;
}

/** For what `api` does not cover: event streams and byte ranges. */
export async function fetchRaw(url: string, init: RequestInit): Promise<Response> {
  const response = await fetch(url, { cache: "no-store", ...init }).catch(() => Promise.reject(unreachable()));
  if (!response.ok) throw refusal(response.status, await response.json().catch(() => null));
  return response;
}
