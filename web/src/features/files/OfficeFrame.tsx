import { useEffect, useState } from "react";
import { fetchRaw } from "@/api/client";
import { t } from "@/i18n";
import { Failure, Loading } from "@/ui/Notice";

/** A viewer puts the file's content into this page, where no script can run and nothing can be fetched. */
const PAGE = `<!doctype html>
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; img-src blob: data:; style-src 'unsafe-inline'">
<style>
  html { scrollbar-gutter: stable; background: #e4e4e4; color: black; font-family: sans-serif }
  body { width: max-content; margin: 0 auto; padding: 20px }
</style>`;

const VIEWERS = { word: () => import("./viewers/word"), slides: () => import("./viewers/slides") };

interface Props {
  title: string;
  url: string;
  kind: keyof typeof VIEWERS;
}

export function OfficeFrame({ title, url, kind }: Props) {
  const [frame, setFrame] = useState<HTMLIFrameElement>();
  const [outcome, setOutcome] = useState<"drawn" | Error>();

  useEffect(() => {
    if (!frame) return;
    const stop = new AbortController();
    show(frame, url, kind, stop.signal).then(
      () => setOutcome("drawn"),
      (cause: unknown) => {
        if (!stop.signal.aborted)
          setOutcome(new Error(t("This file cannot be drawn. Try “Text”, or download it."), { cause }));
      },
    );
    return () => stop.abort();
  }, [frame, url, kind]);

  if (outcome instanceof Error) {
    return (
      <div className="p-4">
        <Failure error={outcome} />
      </div>
    );
  }
  return (
    <div className="relative flex flex-1 flex-col">
      {/* A browser shows no chart's canvas where the sandbox forbids scripts, so the page's policy forbids them. */}
      <iframe
        title={title}
        sandbox="allow-same-origin allow-scripts"
        srcDoc={PAGE}
        onLoad={(event) => setFrame(event.currentTarget)}
        className="flex-1 scheme-light"
      />
      {!outcome && (
        <div className="absolute inset-0 bg-card">
          <Loading />
        </div>
      )}
    </div>
  );
}

async function show(frame: HTMLIFrameElement, url: string, kind: Props["kind"], signal: AbortSignal) {
  const page = frame.contentDocument!;
  page.addEventListener("click", followLink, { signal, capture: true });
  page.addEventListener("auxclick", (event) => event.preventDefault(), { signal, capture: true });
  const [{ draw }, bytes] = await Promise.all([
    VIEWERS[kind](),
    fetchRaw(url, { signal }).then((response) => response.arrayBuffer()),
  ]);
  signal.throwIfAborted();
  await draw(bytes, page.body.appendChild(page.createElement("main")), signal);
  signal.throwIfAborted();

  const width = page.body.offsetWidth;
  const fit = new ResizeObserver(() => {
    page.body.style.zoom = String(Math.min(1, (frame.clientWidth - 16) / width));
  });
  fit.observe(frame);
  signal.addEventListener("abort", () => fit.disconnect());
}

/** A link leads to a place in the document or to another site, and never takes the frame elsewhere. */
function followLink(event: MouseEvent) {
  const link = (event.target as Element).closest("a");
  if (!link) return;
  event.preventDefault();
  const target = link.getAttribute("href") ?? "";
  if (target.startsWith("#")) link.ownerDocument.getElementById(target.slice(1))?.scrollIntoView();
  else if (/^(https?|mailto):/i.test(target)) window.open(target, "_blank", "noopener,noreferrer");
}
