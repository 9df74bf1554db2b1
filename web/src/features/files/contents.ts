import { useQuery } from "@tanstack/react-query";
import { fetchRaw, hasStatus } from "@/api/client";

/** How much of a file a preview reads. */
export const PREVIEW_BYTES = 1024 * 1024;

async function fetchStart(url: string, signal: AbortSignal) {
  try {
    // One byte more tells whether the file goes on.
    const response = await fetchRaw(url, { signal, headers: { Range: `bytes=0-${PREVIEW_BYTES}` } });
    const bytes = new Uint8Array(await response.arrayBuffer());
    return { bytes: bytes.subarray(0, PREVIEW_BYTES), cut: bytes.length > PREVIEW_BYTES };
  } catch (error) {
    // An empty file has no first byte.
    if (hasStatus(error, 416)) return { bytes: new Uint8Array(), cut: false };
    throw error;
  }
}

export const useFileStart = (url: string) =>
  useQuery({ queryKey: ["file", url], queryFn: ({ signal }) => fetchStart(url, signal), gcTime: 0 });
