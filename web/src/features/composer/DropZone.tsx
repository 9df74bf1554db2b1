import { FileUp } from "lucide-react";
import { useEffect, useState } from "react";
import { t } from "@/i18n";
import { attach } from "./drafts";

/** Attaches files that are dropped anywhere on the page. */
export function DropZone({ draftKey }: { draftKey: string }) {
  // Entering a child comes before leaving its parent, so a count tells when the page itself is left.
  const [depth, setDepth] = useState(0);

  useEffect(() => {
    const listening = new AbortController();
    function on(type: "dragenter" | "dragleave" | "dragover" | "drop", handle?: (data: DataTransfer) => void) {
      const listener = (event: DragEvent) => {
        if (!event.dataTransfer?.types.includes("Files")) return;
        event.preventDefault();
        handle?.(event.dataTransfer);
      };
      window.addEventListener(type, listener, { signal: listening.signal });
    }
    on("dragenter", () => setDepth((count) => count + 1));
    on("dragleave", () => setDepth((count) => Math.max(0, count - 1)));
    on("dragover");
    on("drop", (data) => {
      setDepth(0);
      attach(draftKey, [...data.files]);
    });
    return () => listening.abort();
  }, [draftKey]);

  if (depth === 0) return null;
  return (
    <div className="pointer-events-none fixed inset-0 z-50 bg-page/90 p-4">
      <div className="flex h-full flex-col items-center justify-center gap-3 rounded-3xl border-2 border-dashed border-accent">
        <FileUp size={36} className="text-accent" aria-hidden />
        <p className="font-serif text-3xl">{t("Drop to attach")}</p>
      </div>
    </div>
  );
}
