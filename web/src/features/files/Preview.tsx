import { ChevronDown } from "lucide-react";
import { use, useMemo, useState, type ReactNode } from "react";
import { Code } from "@/features/markdown/CodeBlock";
import { Markdown } from "@/features/markdown/Markdown";
import { t } from "@/i18n";
import { Button } from "@/ui/Button";
import { Choice } from "@/ui/Choice";
import { CopyButton } from "@/ui/CopyButton";
import { Failure, Loading, Notice } from "@/ui/Notice";
import { Segments } from "@/ui/Segments";
import { PREVIEW_BYTES, useFileStart } from "./contents";
import { decode, detectEncoding, ENCODINGS, type Encoding } from "./decode";
import { DocumentView } from "./DocumentView";
import { DownloadLink } from "./DownloadLink";
import { baseName, extensionOf, folderOf, formatSize, kindOf } from "./names";
import { FileScope, fileUrl, type FileRef } from "./scope";
import { TableView } from "./TableView";

const VIEWS = [
  { value: "preview", label: t("Preview") },
  { value: "source", label: t("Source") },
] as const;

export default function Preview({ file }: { file: FileRef }) {
  const scope = use(FileScope);
  const url = fileUrl(scope.threadId, file);
  const [broken, setBroken] = useState(false);
  // What a document links to is read as of the document's own moment.
  const inner = useMemo(() => ({ ...scope, snapshot: file.snapshot }), [scope, file.snapshot]);

  if (kindOf(file.path) === "image" && !broken) {
    return (
      <div className="flex min-h-0 flex-1 items-center justify-center bg-side p-4">
        <img
          src={url}
          alt={baseName(file.path)}
          onError={() => setBroken(true)}
          className="max-h-full rounded-lg bg-white object-contain shadow-sm"
        />
      </div>
    );
  }
  return (
    <FileScope value={inner}>
      <Fetched file={file} url={url} />
    </FileScope>
  );
}

function Fetched({ file, url }: { file: FileRef; url: string }) {
  const { data, error, refetch } = useFileStart(url);
  const detected = useMemo(() => data && detectEncoding(data.bytes, data.cut), [data]);
  if (!data) return <div className="p-4">{error ? <Failure error={error} retry={refetch} /> : <Loading />}</div>;
  if (data.bytes.length === 0) return <Placeholder>{t("This file is empty.")}</Placeholder>;
  const kind = kindOf(file.path);
  if (kind === "pdf" || kind === "word" || kind === "slides" || kind === "sheets") {
    return <DocumentView file={file} kind={kind} start={data.bytes} />;
  }
  if (!detected) {
    return (
      <Placeholder>
        {t("This file has no preview. Download it to open it.")}
        <DownloadLink file={file} />
      </Placeholder>
    );
  }
  return <TextFile file={file} detected={detected} {...data} />;
}

function Placeholder({ children }: { children: ReactNode }) {
  return <div className="m-auto flex flex-col items-center gap-2 p-6 text-center text-sm text-soft">{children}</div>;
}

interface TextFileProps {
  file: FileRef;
  bytes: Uint8Array;
  cut: boolean;
  detected: Encoding;
}

function TextFile({ file, bytes, cut, detected }: TextFileProps) {
  const { threadId } = use(FileScope);
  const [view, setView] = useState<"preview" | "source">("preview");
  const [chosen, setChosen] = useState<Encoding>();
  const encoding = chosen ?? detected;
  const text = useMemo(() => decode(bytes, encoding, cut), [bytes, encoding, cut]);
  const kind = kindOf(file.path);
  const shown = view === "source" || kind === "image" ? "text" : kind;

  return (
    <>
      <div className="flex items-center gap-1 border-b px-3 py-1.5">
        <div className="shrink-0 grow">
          {kind !== "text" && kind !== "image" && (
            <Segments label={t("View")} value={view} options={VIEWS} onChange={setView} />
          )}
        </div>
        {detected !== "utf-8" && (
          <Choice value={encoding} options={ENCODINGS} onChange={setChosen}>
            <Button tone="quiet" title={t("If the letters look wrong, choose another encoding")}>
              <span>
                <span className="max-sm:sr-only">{t("Read as")} </span>
                {ENCODINGS.find(({ value }) => value === encoding)!.label}
              </span>
              <ChevronDown size={14} aria-hidden />
            </Button>
          </Choice>
        )}
        {!cut && <CopyButton text={text} label={t("Copy the contents")} />}
      </div>
      {cut && (shown === "text" || shown === "markdown") && (
        <div className="p-3">
          <Notice>
            {t("This is the first {{preview_bytes}}. Download the file for the rest.", {
              preview_bytes: formatSize(PREVIEW_BYTES),
            })}
          </Notice>
        </div>
      )}
      {shown === "text" && <Code code={text} language={extensionOf(file.path)} className="min-h-0 flex-1" />}
      {shown === "table" && <TableView text={text} cut={cut} />}
      {shown === "markdown" && (
        <div tabIndex={0} className="relative overflow-y-auto p-5 -outline-offset-2 sm:p-8">
          <Markdown text={text} folder={folderOf(file.path)} />
        </div>
      )}
      {shown === "html" && (
        // Without allow-same-origin, its scripts can reach neither this page nor the person's session.
        <iframe
          title={baseName(file.path)}
          sandbox="allow-scripts"
          src={fileUrl(threadId, file, "preview")}
          className="flex-1 bg-white scheme-light"
        />
      )}
      {shown === "html" && (
        <p className="border-t px-3 py-2 text-xs text-soft">
          {t("The page runs in isolation: it can load nothing from the network or from other files.")}
        </p>
      )}
    </>
  );
}
