import { TriangleAlert } from "lucide-react";
import { use } from "react";
import { t } from "@/i18n";
import { SeenLinks } from "./seen";
import { webUrl } from "./urls";

export const UNSEEN = t("Not seen by the agent");

/** Follows a link, and shows only if nothing in the thread backs it. */
export function UnseenMark({ url }: { url: string }) {
  const seen = use(SeenLinks);
  if (!seen || !webUrl(url) || seen(url)) return null;
  const why = t("{{unseen}}: no search, page or message in this thread has this address, so it may be made up.", {
    unseen: UNSEEN,
  });
  return (
    <span role="img" aria-label={UNSEEN} title={why} className="ml-1 inline-block align-[-0.1em] text-warn">
      <TriangleAlert size={14} aria-hidden />
    </span>
  );
}
