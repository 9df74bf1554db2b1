import { useQuery } from "@tanstack/react-query";
import { ChevronRight, FileQuestion, Folder, FolderDown } from "lucide-react";
import { Fragment, use } from "react";
import { api, unwrap } from "@/api/client";
import type { Schemas } from "@/api/types";
import { t } from "@/i18n";
import { locale } from "@/i18n/language";
import { ICON_BUTTON } from "@/ui/Button";
import { Failure, Loading } from "@/ui/Notice";
import { FileIcon } from "./FileIcon";
import { baseName, formatSize, shortPath, USER_DATA } from "./names";
import { FileScope } from "./scope";

const AREAS: Schemas["Listing"] = {
  entries: ["workspace", "uploads", "outputs"].map((name) => ({ name, kind: "folder", size: 0 })),
  truncated: false,
};
/** A terminal or a background process can change the files at any time. */
const REFRESH_MS = 3000;
const ROW = "flex h-9 min-w-0 flex-1 items-center gap-2 rounded-lg px-2 text-left text-sm";

/** The thread's files as they are now, one folder at a time. */
export function FolderBrowser({ folder, onEnter }: { folder: string; onEnter: (folder: string) => void }) {
  const { threadId, open } = use(FileScope);
  const params = { path: { thread_id: threadId }, query: { path: folder } };
  const { data, error, refetch } = useQuery({
    queryKey: ["folder", threadId, folder],
    queryFn: () => (folder === USER_DATA ? AREAS : unwrap(api.GET("/api/threads/{thread_id}/folders", { params }))),
    refetchInterval: (query) => !query.state.error && REFRESH_MS,
  });
  const names = folder === USER_DATA ? [] : shortPath(folder).split("/");

  return (
    <div className="space-y-2">
      <nav aria-label={t("Folder")} className="flex flex-wrap items-center gap-1 text-xs text-soft">
        {[t("All folders"), ...names].map((name, depth) => (
          <Fragment key={depth}>
            {depth > 0 && <ChevronRight size={12} aria-hidden />}
            <button
              type="button"
              aria-current={depth === names.length ? "location" : undefined}
              onClick={() => onEnter([USER_DATA, ...names.slice(0, depth)].join("/"))}
              className="min-h-6 max-w-full truncate hover:underline aria-[current]:text-ink"
            >
              {name}
            </button>
          </Fragment>
        ))}
        <span className="flex-1" />
        {folder !== USER_DATA && <ZipLink folder={folder} />}
      </nav>
      <Failure error={error} retry={refetch} />
      {!data && !error && <Loading />}
      {data?.entries.length === 0 && <p className="text-sm text-soft">{t("This folder is empty.")}</p>}
      <ul aria-label={t("Folder's contents")} className="-mx-2">
        {data?.entries.map(({ name, kind, size }) => {
          const path = `${folder}/${name}`;
          return (
            <li key={name} className="flex items-center">
              {kind === "other" ? (
                <div className={`${ROW} text-soft`}>
                  <FileQuestion size={16} className="shrink-0" aria-hidden />
                  <span className="flex-1 truncate">{name}</span>
                  <span className="text-xs">{t("Link or special file")}</span>
                </div>
              ) : (
                <button
                  type="button"
                  title={name}
                  onClick={() => (kind === "folder" ? onEnter(path) : open({ path }))}
                  className={`${ROW} hover:bg-wash`}
                >
                  {kind === "folder" ? (
                    <Folder size={16} className="shrink-0 text-soft" aria-hidden />
                  ) : (
                    <FileIcon path={path} />
                  )}
                  <span className="flex-1 truncate">{name}</span>
                  {kind === "file" && <span className="text-xs text-soft tabular-nums">{formatSize(size)}</span>}
                </button>
              )}
              {kind === "folder" && <ZipLink folder={path} />}
            </li>
          );
        })}
      </ul>
      {data?.truncated && (
        <p className="text-sm text-soft">
          {t("Only the first {{amount}} entries are shown. The terminal can list the rest.", {
            amount: data.entries.length.toLocaleString(locale),
          })}
        </p>
      )}
    </div>
  );
}

function ZipLink({ folder }: { folder: string }) {
  const thread = encodeURIComponent(use(FileScope).threadId);
  return (
    <a
      href={`/api/threads/${thread}/folders/zip?${new URLSearchParams({ path: folder }).toString()}`}
      download={`${baseName(folder)}.zip`}
      aria-label={t("Download {{folder}} as a zip", { folder: baseName(folder) })}
      title={t("Download as a zip")}
      className={ICON_BUTTON}
    >
      <FolderDown size={16} aria-hidden />
    </a>
  );
}
