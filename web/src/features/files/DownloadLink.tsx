import { Download } from "lucide-react";
import { use } from "react";
import { t } from "@/i18n";
import { ICON_BUTTON } from "@/ui/Button";
import { baseName } from "./names";
import { FileScope, fileUrl, type FileRef } from "./scope";

export function DownloadLink({ file }: { file: FileRef }) {
  const name = baseName(file.path);
  return (
    <a
      href={fileUrl(use(FileScope).threadId, file, "download")}
      download={name}
      aria-label={t("Download {{name}}", { name })}
      title={t("Download")}
      className={ICON_BUTTON}
    >
      <Download size={16} aria-hidden />
    </a>
  );
}
