import { TriangleAlert } from "lucide-react";
import { use } from "react";
import { InstallSkill } from "@/features/skills/InstallSkill";
import { t } from "@/i18n";
import { Sentence } from "@/ui/Sentence";
import { DownloadLink } from "./DownloadLink";
import { FileIcon } from "./FileIcon";
import { baseName, formatSize, OUTPUTS } from "./names";
import { FileScope, type FileRef } from "./scope";

interface Props {
  file: FileRef;
  size?: number;
  /** Why an uploaded document has no text. */
  unread?: string | null;
}

export function FileCard({ file, size, unread }: Props) {
  const { open } = use(FileScope);
  const name = file.path.startsWith(`${OUTPUTS}/`) ? file.path.slice(OUTPUTS.length + 1) : baseName(file.path);
  return (
    <li className="flex max-w-full flex-wrap items-center rounded-xl border bg-card pr-1 text-sm transition hover:border-accent/60">
      <button
        type="button"
        aria-label={t("Open {{name}}", { name })}
        onClick={() => open(file)}
        className="flex h-10 min-w-0 flex-1 items-center gap-2 rounded-xl pr-1 pl-3"
      >
        <FileIcon path={file.path} />
        <span className="truncate">{name}</span>
        {size !== undefined && <span className="shrink-0 text-xs text-soft">{formatSize(size)}</span>}
      </button>
      {name.toLowerCase().endsWith(".skill") && <InstallSkill file={file} />}
      <DownloadLink file={file} />
      {typeof unread === "string" && (
        <p className="flex w-0 min-w-full gap-2 px-3 pb-2 text-xs text-soft">
          <TriangleAlert size={14} className="mx-px shrink-0 text-bad" aria-hidden />
          <span className="min-w-0 wrap-anywhere">
            <Sentence text={t("No text could be taken from this file. {{unread}}", { unread })} />
          </span>
        </p>
      )}
    </li>
  );
}
