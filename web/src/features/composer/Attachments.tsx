import { X } from "lucide-react";

import { Thumbnail } from "./Thumbnail";
import { formatSize } from "@/features/files/names";
import { t } from "@/i18n";
import { IconButton } from "@/ui/Button";

interface Props {
  files: File[];
  uploading?: { file: File; done: number };
  onRemove: (file: File) => void;
}

export function Attachments({ files, uploading, onRemove }: Props) {
  if (files.length === 0) return null;
  return (
    <ul aria-label={t("Attachments")} className="flex max-h-36 flex-wrap items-center gap-2 overflow-y-auto px-3 pt-3">
      {files.map((file, at) => (
        <li key={at} className="flex max-w-full items-center gap-2 rounded-lg border bg-page pl-2.5 text-sm">
          <Thumbnail file={file} />
          <span className="truncate">{file.name}</span>
          <span className="shrink-0 text-xs text-soft tabular-nums">
            {uploading?.file === file ? `${Math.round(uploading.done * 100)}%` : formatSize(file.size)}
          </span>
          <IconButton label={t("Remove {{name}}", { name: file.name })} icon={X} onClick={() => onRemove(file)} />
        </li>
      ))}
    </ul>
  );
}
