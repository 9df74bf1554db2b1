import { ArrowLeft, X } from "lucide-react";
import { lazy, Suspense, use, useEffect, useRef, useState } from "react";
import type { UploadedFile } from "@/api/types";
import { useMedia } from "@/browser/media";
import { t } from "@/i18n";
import { IconButton } from "@/ui/Button";
import { Sheet } from "@/ui/dialogs";
import { Loading } from "@/ui/Notice";
import { DownloadLink } from "./DownloadLink";
import { FileCard } from "./FileCard";
import { FolderBrowser } from "./FolderBrowser";
import { baseName, shortPath, USER_DATA } from "./names";
import { FileScope, type FileRef } from "./scope";

const Preview = lazy(() => import("./Preview"));

interface Props {
  shown: FileRef | "list";
  artifacts: string[];
  uploads: UploadedFile[];
  onShow: (shown: FileRef | "list" | null) => void;
}

export function FilePanel(props: Props) {
  const beside = useMedia("(min-width: 70rem)");
  if (beside) return <Contents {...props} className="w-[46%] shrink-0 border-l" />;
  return (
    <Sheet title={t("Files")} className="right-0 w-full max-w-2xl" onClose={() => props.onShow(null)}>
      <Contents {...props} className="h-full" />
    </Sheet>
  );
}

function Contents({ shown, artifacts, uploads, onShow, className }: Props & { className: string }) {
  const { snapshot } = use(FileScope);
  const panel = useRef<HTMLElement>(null);
  const [opener] = useState(document.activeElement);
  const [folder, setFolder] = useState(USER_DATA);
  useEffect(() => panel.current?.focus(), [shown, folder]);

  function close() {
    onShow(null);
    if (opener instanceof HTMLElement) opener.focus();
  }

  return (
    <section
      ref={panel}
      aria-label={t("Files")}
      tabIndex={-1}
      onKeyDown={(event) => event.key === "Escape" && close()}
      className={`flex min-w-0 flex-col bg-card outline-none ${className}`}
    >
      <div className="flex h-13 shrink-0 items-center gap-1 border-b px-3">
        {shown === "list" ? (
          <h2 className="flex-1 pl-1 text-sm font-medium">{t("Files")}</h2>
        ) : (
          <>
            <IconButton label={t("All files")} icon={ArrowLeft} onClick={() => onShow("list")} />
            <h2 title={shortPath(shown.path)} className="flex-1 truncate text-sm font-medium">
              {baseName(shown.path)}
            </h2>
            <DownloadLink file={shown} />
          </>
        )}
        <IconButton label={t("Close files")} icon={X} onClick={close} />
      </div>
      {shown === "list" ? (
        <div className="space-y-5 overflow-y-auto p-4">
          <FolderBrowser folder={folder} onEnter={setFolder} />
          {folder === USER_DATA && (
            <>
              <FileList
                title={t("Made by the agent")}
                files={artifacts.map((path) => ({ path }))}
                snapshot={snapshot}
              />
              <FileList title={t("Uploaded")} files={uploads} />
            </>
          )}
        </div>
      ) : (
        <Suspense fallback={<Loading />}>
          <Preview key={`${shown.snapshot}${shown.path}`} file={shown} />
        </Suspense>
      )}
    </section>
  );
}

interface ListProps {
  title: string;
  files: { path: string; size?: number; conversion_error?: string | null }[];
  snapshot?: string | null;
}

function FileList({ title, files, snapshot }: ListProps) {
  return (
    <div className="space-y-2">
      <h3 className="text-xs text-soft">{title}</h3>
      {files.length === 0 && <p className="text-sm text-soft">{t("Nothing yet.")}</p>}
      <ul className="space-y-2">
        {files.map(({ path, size, conversion_error }) => (
          <FileCard key={path} file={{ path, snapshot }} size={size} unread={conversion_error} />
        ))}
      </ul>
    </div>
  );
}
