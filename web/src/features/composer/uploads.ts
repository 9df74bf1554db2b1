import { api, refusal, unreachable, unwrap } from "@/api/client";
import type { Schemas, UploadedFile } from "@/api/types";
import { formatSize } from "@/features/files/names";
import { t } from "@/i18n";

export interface Progress {
  signal: AbortSignal;
  /** From 0 to 1. */
  onProgress: (file: File, done: number) => void;
}

/** So that sending again after a failure does not store a second copy. */
const stored = new WeakMap<File, { threadId: string; upload: UploadedFile }>();

export async function uploadAll(threadId: string, files: File[], progress: Progress): Promise<UploadedFile[]> {
  if (files.length === 0) return [];
  const params = { path: { thread_id: threadId } };
  const limits = await unwrap(api.GET("/api/threads/{thread_id}/uploads/limits", { params }));
  const limit = Math.min(limits.max_file_size, limits.max_total_size);
  for (const file of files) await check(file, limit);

  const uploads = [];
  for (const file of files) {
    const known = stored.get(file);
    const upload = known?.threadId === threadId ? known.upload : await send(threadId, file, progress);
    stored.set(file, { threadId, upload });
    uploads.push(upload);
  }
  return uploads;
}

async function check(file: File, limit: number) {
  if (file.size > limit) {
    throw new Error(
      t("“{{name}}” is {{size}}, and a file may be {{limit}} at most.", {
        name: file.name,
        size: formatSize(file.size),
        limit: formatSize(limit),
      }),
    );
  }
  // The upload would fail too, but in a way that looks like a lost connection.
  await file
    .slice(0, 1)
    .arrayBuffer()
    .catch(() => {
      throw new Error(
        t("“{{name}}” cannot be read. If it has changed, attach it again; if it is a folder, zip it.", {
          name: file.name,
        }),
      );
    });
}

/** With XMLHttpRequest, because `fetch` does not report an upload's progress. */
function send(threadId: string, file: File, { signal, onProgress }: Progress): Promise<UploadedFile> {
  signal.throwIfAborted();
  return new Promise((resolve, reject) => {
    const request = new XMLHttpRequest();
    request.open("POST", `/api/threads/${encodeURIComponent(threadId)}/uploads`);
    request.responseType = "json";
    request.upload.onprogress = ({ loaded, total }) => onProgress(file, loaded / total);
    request.onerror = () => reject(unreachable());
    request.onabort = () => reject(signal.reason as Error);
    request.onload = () => {
      const upload = (request.response as Partial<Schemas["UploadResult"]> | null)?.files?.[0];
      if (!upload) return reject(refusal(request.status, request.response));
      const { filename, size, virtual_path, conversion_error } = upload;
      resolve({ filename, size, path: virtual_path, conversion_error });
    };
    signal.addEventListener("abort", () => request.abort());
    const form = new FormData();
    form.append("files", file);
    request.send(form);
  });
}
