import { use, useState } from "react";
import { baseName } from "@/features/files/names";
import { FileScope, fileUrl } from "@/features/files/scope";
import { t } from "@/i18n";

/** A picture that the model has looked at. */
export function Picture({ path, callId }: { path: string; callId: string }) {
  const { threadId, snapshot, open } = use(FileScope);
  const [missing, setMissing] = useState<string[]>([]);
  // The turn's snapshot lacks a picture that was uploaded since the agent last changed a file.
  const sources = [{ path, snapshot }, { path }].map((file) => {
    const url = fileUrl(threadId, file);
    // A browser would show a chart's first version again after the agent had redrawn it.
    return { file, url: url.includes("?") ? url : `${url}?call=${encodeURIComponent(callId)}` };
  });
  const source = sources.find(({ url }) => !missing.includes(url));
  if (!source) return <p className="mb-2 ml-6 text-xs text-soft">{t("The picture is no longer there.")}</p>;
  return (
    <button type="button" className="mt-1 mb-2 ml-6 block rounded-lg" onClick={() => open(source.file)}>
      <img
        src={source.url}
        alt={baseName(path)}
        loading="lazy"
        className="max-h-44 min-h-8 min-w-8 max-w-[min(20rem,70vw)] rounded-lg border bg-white object-contain"
        onError={() => setMissing([...missing, source.url])}
      />
    </button>
  );
}
