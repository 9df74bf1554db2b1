import { useMutation, useQuery } from "@tanstack/react-query";
import { CornerDownRight, MessageCirclePlus } from "lucide-react";
import { useState } from "react";
import { useRoles } from "@/features/models/models";
import { t } from "@/i18n";
import { ICON_BUTTON, Spinner } from "@/ui/Button";
import { Failure } from "@/ui/Notice";
import { fetchSuggestions, humanMessage } from "./requests";
import type { Session } from "./session";

const LABEL = t("Suggest follow-ups");

interface Props {
  session: Session;
  /** The answer that they follow. */
  replyId: string;
  /** Whether this page asked for that answer. To open an old thread must cost nothing. */
  fresh: boolean;
}

/** The last items in an answer's row of actions. They come unasked only from a fast model, which is cheap. */
export function FollowUps({ session, replyId, fresh }: Props) {
  const hasFast = !!useRoles().data?.fast;
  const [asked, setAsked] = useState(false);
  const { data, error, isFetching, refetch } = useQuery({
    queryKey: ["suggestions", session.threadId, replyId],
    queryFn: () => fetchSuggestions(session.threadId),
    enabled: (query) => fresh && hasFast && query.state.errorUpdateCount === 0,
    staleTime: Infinity,
    retry: false,
  });
  const send = useMutation({ mutationFn: (text: string) => session.send(humanMessage(text, [])) });

  function ask() {
    setAsked(true);
    void refetch({ cancelRefetch: false });
  }

  return (
    <>
      <button type="button" aria-label={LABEL} title={LABEL} className={ICON_BUTTON} onClick={ask}>
        {asked && isFetching ? <Spinner /> : <MessageCirclePlus size={16} aria-hidden />}
      </button>
      <div aria-live="polite" className="basis-full space-y-2 not-empty:pt-1.5">
        {!!data?.length && (
          <ul aria-label={t("Follow-ups")}>
            {data.map((text) => (
              <li key={text}>
                <button
                  type="button"
                  disabled={send.isPending || send.isSuccess}
                  onClick={() => send.mutate(text)}
                  className="flex gap-2.5 rounded-lg px-2 py-1.5 text-left text-sm wrap-anywhere text-soft transition enabled:hover:bg-wash enabled:hover:text-ink"
                >
                  <CornerDownRight size={15} className="mt-0.5 shrink-0" aria-hidden />
                  {text}
                </button>
              </li>
            ))}
          </ul>
        )}
        {asked && !isFetching && !error && data?.length === 0 && (
          <p className="pl-2 text-sm text-soft">{t("The model had nothing to suggest.")}</p>
        )}
        <Failure error={send.error ?? (asked && !isFetching ? error : null)} />
      </div>
    </>
  );
}
