import { useQuery } from "@tanstack/react-query";
import { FileDiff } from "lucide-react";
import { use } from "react";
import { api, unwrap } from "@/api/client";
import type { Schemas } from "@/api/types";
import { FileCard } from "@/features/files/FileCard";
import { baseName, kindOf, OUTPUTS } from "@/features/files/names";
import { FileScope, fileUrl } from "@/features/files/scope";
import { t } from "@/i18n";
import { count } from "@/ui/count";
import { Fold } from "@/ui/Fold";
import { Failure } from "@/ui/Notice";
import { useSeen } from "@/ui/useSeen";
import { FileChange } from "./FileChange";

const MAX_CARDS = 12;
const MAX_PICTURES = 4;

interface Props {
  change?: Schemas["TurnChange"];
  /** The files that the agent presented in this turn. */
  presented: string[];
  /** The turn's text, which may show a picture already. */
  said: string;
}

function fetchChanges(thread_id: string, { before, after }: Schemas["TurnChange"]) {
  const params = { path: { thread_id }, query: { before: before ?? undefined, after: after ?? undefined } };
  return unwrap(api.GET("/api/threads/{thread_id}/changes", { params }));
}

/** What a turn handed back, and what it changed. Both are read as that turn left them. */
export function TurnFiles({ change, presented, said }: Props) {
  const { threadId, snapshot, open } = use(FileScope);
  const [element, seen] = useSeen<HTMLDivElement>();
  const changes = useQuery({
    queryKey: ["changes", threadId, change?.before, change?.after],
    queryFn: () => fetchChanges(threadId, change!),
    enabled: seen && !!change,
    staleTime: Infinity,
  });

  const { files = [], total = 0 } = changes.data ?? {};
  const outputs = files.filter(({ path, kind }) => kind !== "removed" && path.startsWith(`${OUTPUTS}/`));
  const paths = [...new Set([...presented, ...outputs.map(({ path }) => path)])].slice(0, MAX_CARDS);
  const embedded = said.match(/!\[[^\]\n]*\]\([^)\n]*\)/g) ?? [];
  const pictures = paths.filter(
    (path) => kindOf(path) === "image" && !embedded.some((image) => image.includes(baseName(path))),
  );

  return (
    <div ref={element} className="space-y-2">
      {pictures.length > 0 && (
        <div className="flex flex-wrap gap-2">
          {pictures.slice(0, MAX_PICTURES).map((path) => (
            <button key={path} type="button" className="rounded-xl" onClick={() => open({ path, snapshot })}>
              <img
                src={fileUrl(threadId, { path, snapshot })}
                alt={baseName(path)}
                className="h-44 rounded-xl border bg-white object-scale-down"
              />
            </button>
          ))}
        </div>
      )}
      {paths.length > 0 && (
        <ul aria-label={t("Results")} className="flex flex-wrap gap-2">
          {paths.map((path) => (
            <FileCard key={path} file={{ path, snapshot }} size={files.find((file) => file.path === path)?.size} />
          ))}
        </ul>
      )}
      <Failure error={changes.error} retry={changes.refetch} />
      {change && total > 0 && (
        <Fold
          reveal
          className="scroll-my-3"
          summary={
            <>
              <FileDiff size={15} aria-hidden />
              {t("{{amount}} changed", { amount: count(total, "file") })}
            </>
          }
        >
          <div className="ml-2 border-l pl-4">
            {files.map((file) => (
              <FileChange key={file.path} file={file} turn={change} suggestOpen={files.length === 1} />
            ))}
            {total > files.length && (
              <p className="py-1 text-sm text-soft">{t("and {{total}} more", { total: total - files.length })}</p>
            )}
          </div>
        </Fold>
      )}
    </div>
  );
}
