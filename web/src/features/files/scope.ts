import { createContext } from "react";

export interface FileRef {
  /** As the sandbox sees it. */
  path: string;
  /** The moment at which to read it. Without one, the file as it is now. */
  snapshot?: string | null;
}

interface Scope {
  threadId: string;
  /** The moment that a file mentioned here belongs to. */
  snapshot?: string | null;
  open: (file: FileRef) => void;
}

export const FileScope = createContext<Scope>({ threadId: "", open() {} });

export function fileUrl(threadId: string, { path, snapshot }: FileRef, mode?: "download" | "preview"): string {
  const query = new URLSearchParams({ ...(mode && { [mode]: "true" }), ...(snapshot && { snapshot }) }).toString();
  const encoded = path.split("/").map(encodeURIComponent).join("/");
  return `/api/threads/${encodeURIComponent(threadId)}/artifacts${encoded}${query && `?${query}`}`;
}
