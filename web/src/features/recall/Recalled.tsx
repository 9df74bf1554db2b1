import { useQuery } from "@tanstack/react-query";
import { Link } from "@tanstack/react-router";
import { Brain } from "lucide-react";
import { api, unwrap } from "@/api/client";
import type { Schemas } from "@/api/types";
import { t } from "@/i18n";
import { day } from "@/ui/dates";
import { Fold } from "@/ui/Fold";
import { Failure, Loading } from "@/ui/Notice";

const LINK = "text-accent underline underline-offset-2 wrap-anywhere";

interface Props {
  threadId: string;
  mark: Schemas["RecallMark"];
}

/** The memories that the model was given for a turn, as it was given them. */
export function Recalled({ threadId, mark }: Props) {
  const summary = (
    <>
      <Brain size={15} className="shrink-0" aria-hidden />
      {mark.count === 1 ? t("Recalled 1 memory") : t("Recalled {{amount}} memories", { amount: mark.count })}
    </>
  );
  return (
    <Fold summary={summary} reveal>
      <Memories threadId={threadId} mark={mark} />
    </Fold>
  );
}

function Memories({ threadId, mark }: Props) {
  const path = { thread_id: threadId, recall_id: mark.recall_id };
  const { data, error, refetch } = useQuery({
    queryKey: ["recall", path],
    queryFn: () => unwrap(api.GET("/api/langgraph/threads/{thread_id}/recalls/{recall_id}", { params: { path } })),
    staleTime: Infinity,
  });
  if (!data) return error ? <Failure error={error} retry={refetch} /> : <Loading />;
  return (
    <ol aria-label={t("Recalled memories")} className="divide-y rounded-xl border bg-card text-sm">
      {data.map(({ text, origin }, at) => (
        <li key={at} className="space-y-0.5 px-3.5 py-2">
          <p className="wrap-anywhere">{text}</p>
          <p className="text-xs text-soft">
            <Origin origin={origin} />
          </p>
        </li>
      ))}
    </ol>
  );
}

export function Origin({ origin, passage }: { origin: Schemas["RecallOrigin"]; passage?: string }) {
  switch (origin.tier) {
    case "fact":
      return (
        <Link to="/settings/$tab" params={{ tab: "memory" }} search={{ fact: origin.fact_id }} className={LINK}>
          {t("A saved fact")}
        </Link>
      );
    case "profile":
      return (
        <Link to="/settings/$tab" params={{ tab: "memory" }} search={{ show: "profile" }} className={LINK}>
          {t("Your profile")}
        </Link>
      );
    case "document": {
      const { document_id: documentId, name, page } = origin;
      return (
        <Link
          to="/documents/$documentId"
          params={{ documentId }}
          search={page ? { page } : { passage }}
          className={LINK}
        >
          {page ? t("{{name}}, page {{page}}", { name, page }) : name}
        </Link>
      );
    }
    case "episode": {
      const { conversation_id: threadId, speaker } = origin;
      const date = day(origin.at);
      return origin.imported ? (
        <Link to="/settings/$tab" params={{ tab: "memory" }} search={{ show: "conversations" }} className={LINK}>
          {t("{{speaker}} in an imported conversation, {{date}}", { speaker, date })}
        </Link>
      ) : (
        <Link
          to="/threads/$threadId"
          params={{ threadId }}
          hash={speaker === "task" ? undefined : origin.message_id}
          className={LINK}
        >
          {speaker === "user"
            ? t("You said this on {{date}}", { date })
            : speaker === "task"
              ? t("A task of {{date}}", { date })
              : t("An answer of {{date}}", { date })}
        </Link>
      );
    }
  }
}
