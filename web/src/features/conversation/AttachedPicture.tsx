import { use, useState } from "react";
import { FileCard } from "@/features/files/FileCard";
import { baseName } from "@/features/files/names";
import { FileScope, fileUrl } from "@/features/files/scope";
import { t } from "@/i18n";

/** One that the browser cannot show, or that is gone, is listed like any other file. */
export function AttachedPicture({ path, size }: { path: string; size: number }) {
  const { threadId, open } = use(FileScope);
  const [broken, setBroken] = useState(false);
  if (broken) return <FileCard file={{ path }} size={size} />;
  const name = baseName(path);
  return (
    <li>
      <button
        type="button"
        aria-label={t("Open {{name}}", { name })}
        title={name}
        className="block rounded-xl"
        onClick={() => open({ path })}
      >
        <img
          src={fileUrl(threadId, { path })}
          alt=""
          loading="lazy"
          className="h-32 max-w-64 min-w-16 rounded-xl border bg-white object-scale-down"
          onError={() => setBroken(true)}
        />
      </button>
    </li>
  );
}
