import { use } from "react";
import { DownloadLink } from "./DownloadLink";
import { FileIcon } from "./FileIcon";
import { baseName, formatSize, OUTPUTS } from "./names";
import { FileScope, type FileRef } from "./scope";

export function FileCard({ file, size }: { file: FileRef; size?: number }) {
  const { open } = use(FileScope);
  const name = file.path.startsWith(`${OUTPUTS}/`) ? file.path.slice(OUTPUTS.length + 1) : baseName(file.path);
  return (
    <li className="flex max-w-full items-center rounded-xl border bg-card pr-1 text-sm transition hover:border-accent/60">
      <button
        type="button"
        aria-label={`Open ${name}`}
        onClick={() => open(file)}
        className="flex h-10 min-w-0 flex-1 items-center gap-2 rounded-xl pr-1 pl-3"
      >
        <FileIcon path={file.path} />
        <span className="truncate">{name}</span>
        {size !== undefined && <span className="shrink-0 text-xs text-soft">{formatSize(size)}</span>}
      </button>
      <DownloadLink file={file} />
    </li>
  );
}
