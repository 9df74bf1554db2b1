export const USER_DATA = "/mnt/user-data";
export const WORKSPACE = `${USER_DATA}/workspace`;
export const UPLOADS = `${USER_DATA}/uploads`;
export const OUTPUTS = `${USER_DATA}/outputs`;

export type Kind = "image" | "html" | "markdown" | "table" | "pdf" | "word" | "slides" | "sheets" | "text";

const KINDS: [Kind, string[]][] = [
  ["image", ["png", "jpg", "jpeg", "gif", "webp", "avif", "bmp", "svg"]],
  ["html", ["html", "htm"]],
  ["markdown", ["md", "markdown"]],
  ["table", ["csv", "tsv"]],
  ["pdf", ["pdf"]],
  ["word", ["docx", "docm", "doc"]],
  ["slides", ["pptx", "pptm", "ppsx", "ppt"]],
  ["sheets", ["xlsx", "xlsm", "xlsb", "xls", "ods"]],
];

export const baseName = (path: string) => path.slice(path.lastIndexOf("/") + 1);

export const folderOf = (path: string) => path.slice(0, path.lastIndexOf("/"));

export const extensionOf = (path: string) => /\.([^./]+)$/.exec(path)?.[1]?.toLowerCase() ?? "";

/** Any other file is tried as text: only its bytes can tell. */
export const kindOf = (path: string): Kind => KINDS.find(([, all]) => all.includes(extensionOf(path)))?.[0] ?? "text";

/** Without the prefix that all of a thread's files share. */
export const shortPath = (path: string) => (path.startsWith(`${USER_DATA}/`) ? path.slice(USER_DATA.length + 1) : path);

/** The thread's file that a path names, or null if it leads elsewhere. */
export function resolvePath(path: string, folder: string): string | null {
  const parts: string[] = [];
  for (const part of (path.startsWith("/") ? path : `${folder}/${path}`).split("/")) {
    if (part === "..") parts.pop();
    else if (part !== "" && part !== ".") parts.push(part);
  }
  const resolved = `/${parts.join("/")}`;
  return resolved.startsWith(`${USER_DATA}/`) ? resolved : null;
}

/** The same for a link's target. */
export function sandboxPath(link: string, folder: string): string | null {
  if (/^($|#|\/\/|[a-z][a-z\d+.-]*:)/i.test(link)) return null;
  try {
    return resolvePath(decodeURIComponent(link), folder);
  } catch {
    return resolvePath(link, folder);
  }
}

export function formatSize(bytes: number): string {
  const units = ["B", "KB", "MB", "GB", "TB"];
  const power = Math.min(units.length - 1, Math.floor(Math.log2(Math.max(bytes, 1)) / 10));
  const amount = bytes / 1024 ** power;
  return `${amount < 10 ? Number(amount.toFixed(1)) : Math.round(amount)} ${units[power]}`;
}
