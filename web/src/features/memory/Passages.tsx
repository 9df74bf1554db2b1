import { keepPreviousData, useQuery } from "@tanstack/react-query";
import { Trash2 } from "lucide-react";
import { useState } from "react";
import { api, unwrap } from "@/api/client";
import type { Schemas } from "@/api/types";
import { Origin } from "@/features/recall/Recalled";
import { t } from "@/i18n";
import { Answer } from "@/ui/Answer";
import { Button, IconButton } from "@/ui/Button";
import { Confirm } from "@/ui/dialogs";
import { Notice } from "@/ui/Notice";
import { MEMORY, refreshMemory } from "./memory";
import { LIST } from "./Remembered";

type Passage = Schemas["Passage"];

const PAGE = 30;

function originOf({ tier, source, message_id, speaker, at }: Passage): Schemas["RecallOrigin"] {
  switch (tier) {
    case "fact":
      return { tier, fact_id: source.id };
    case "profile":
      return { tier };
    case "document":
      return { tier, document_id: source.id, name: source.title ?? "", page: source.page };
    case "episode":
      return {
        tier,
        conversation_id: source.id,
        imported: source.kind === "conversation",
        message_id: message_id ?? "",
        speaker: speaker ?? t("Someone"),
        at,
      };
  }
}

const forget = (episode_id: string) =>
  unwrap(api.DELETE("/api/memory/episodes/{episode_id}", { params: { path: { episode_id } } })).then(refreshMemory);

export function Passages({ passages, empty, onLeave }: { passages: Passage[]; empty: string; onLeave?: () => void }) {
  if (passages.length === 0) return <Notice>{empty}</Notice>;
  return (
    <ul aria-label={t("Memories")} className={LIST}>
      {passages.map((passage) => (
        <li key={passage.id} className="flex items-start py-2.5 pr-2 pl-4">
          <div className="min-w-0 flex-1 space-y-0.5 wrap-anywhere">
            <p className="line-clamp-4">{passage.text}</p>
            <p className="text-xs text-soft">
              <span onClick={onLeave}>
                <Origin origin={originOf(passage)} passage={passage.id} />
              </span>
              {passage.agent_name && ` · ${t("Only for {{agent}}", { agent: passage.agent_name })}`}
              {passage.access_count > 0 && ` · ${t("Times found: {{amount}}", { amount: passage.access_count })}`}
            </p>
          </div>
          {passage.tier === "episode" && (
            <Confirm
              title={t("Forget this message?")}
              description={t("It is no longer recalled or found by a search. Its thread stays as it is.")}
              verb={t("Forget")}
              onConfirm={() => forget(passage.id)}
            >
              <IconButton label={t("Forget")} icon={Trash2} />
            </Confirm>
          )}
        </li>
      ))}
    </ul>
  );
}

export function Episodes() {
  const [offset, setOffset] = useState(0);
  const page = useQuery({
    queryKey: [MEMORY, "episodes", offset],
    queryFn: () => unwrap(api.GET("/api/memory/episodes", { params: { query: { offset, limit: PAGE } } })),
    placeholderData: keepPreviousData,
  });
  return (
    <Answer to={page}>
      {({ episodes, total }) => (
        <>
          <Passages passages={episodes} empty={t("Your messages and their answers will be listed here.")} />
          {(offset > 0 || total > PAGE) && (
            <div className="flex justify-between">
              <Button disabled={offset === 0} onClick={() => setOffset(offset - PAGE)}>
                {t("Newer")}
              </Button>
              <Button disabled={offset + PAGE >= total} onClick={() => setOffset(offset + PAGE)}>
                {t("Older")}
              </Button>
            </div>
          )}
        </>
      )}
    </Answer>
  );
}
