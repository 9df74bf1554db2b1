import { useQuery } from "@tanstack/react-query";
import { use, useState } from "react";
import { api, isTransient, unwrap } from "@/api/client";
import { Markdown } from "@/features/markdown/Markdown";
import { t } from "@/i18n";
import { Failure, Loading, Notice } from "@/ui/Notice";
import { Segments } from "@/ui/Segments";
import { baseName, folderOf } from "./names";
import { OfficeFrame } from "./OfficeFrame";
import { FileScope, fileUrl, type FileRef } from "./scope";
import { SheetsView } from "./SheetsView";

const VIEWS = [
  { value: "preview", label: t("Preview") },
  { value: "text", label: t("Text") },
] as const;

interface Props {
  file: FileRef;
  kind: "pdf" | "word" | "slides" | "sheets";
  /** Its first bytes, which say whether it is what its name claims. */
  start: Uint8Array;
}

/** A document as it looks where the browser can draw it, and otherwise as the server's converter reads it. */
export function DocumentView({ file, kind, start }: Props) {
  const { threadId } = use(FileScope);
  const [view, setView] = useState<"preview" | "text">("preview");
  const signature = String.fromCharCode(...start.subarray(0, 1024));
  const drawable =
    kind === "pdf"
      ? signature.includes("%PDF-") && navigator.pdfViewerEnabled
      : kind !== "sheets" && signature.startsWith("PK");
  const drawn = drawable && view === "preview";
  return (
    <>
      {drawable && (
        <div className="border-b px-3 py-1.5">
          <Segments label={t("View")} value={view} options={VIEWS} onChange={setView} />
        </div>
      )}
      {drawn && kind === "pdf" ? (
        // The browser's viewer runs apart from this page, and does not start in a sandbox.
        <iframe
          title={baseName(file.path)}
          src={`${fileUrl(threadId, file)}#navpanes=0&view=FitH`}
          className="flex-1"
        />
      ) : (
        <Converted file={file} drawAs={drawn && (kind === "word" || kind === "slides") ? kind : undefined} />
      )}
    </>
  );
}

/** The server reads an Office file first, so that one which is locked, damaged or a zip bomb never gets to a viewer. */
function Converted({ file, drawAs }: { file: FileRef; drawAs?: "word" | "slides" }) {
  const { threadId } = use(FileScope);
  const params = { path: { thread_id: threadId }, query: { path: file.path, snapshot: file.snapshot ?? undefined } };
  const { data, error, refetch } = useQuery({
    queryKey: ["document", params],
    queryFn: ({ signal }) => unwrap(api.GET("/api/threads/{thread_id}/documents/preview", { params, signal })),
    gcTime: 0,
    refetchOnWindowFocus: false,
  });
  if (!data) {
    const retry = isTransient(error) ? refetch : undefined;
    return <div className="p-4">{error ? <Failure error={error} retry={retry} /> : <Loading />}</div>;
  }
  if (data.kind === "sheets") return <SheetsView sheets={data.sheets} />;
  if (drawAs) return <OfficeFrame title={baseName(file.path)} url={fileUrl(threadId, file)} kind={drawAs} />;
  return (
    <div tabIndex={0} className="relative space-y-4 overflow-y-auto p-5 -outline-offset-2 sm:p-8">
      {data.text === "" && <Notice>{t("This file holds no text.")}</Notice>}
      {data.truncated && <Notice>{t("This is the start of the text. Download the file for the rest.")}</Notice>}
      <Markdown text={data.text} folder={folderOf(file.path)} />
    </div>
  );
}
