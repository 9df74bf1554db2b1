import { useMutation, useQuery } from "@tanstack/react-query";
import { ThumbsDown, ThumbsUp } from "lucide-react";
import { useState } from "react";
import { api, queryClient, unwrap } from "@/api/client";
import type { Schemas } from "@/api/types";
import { t } from "@/i18n";
import { IconButton } from "@/ui/Button";
import { TextField } from "@/ui/Field";
import { Form } from "@/ui/Form";
import { Failure } from "@/ui/Notice";
import { Panel } from "@/ui/Overlay";

const ROUTE = "/api/threads/{thread_id}/runs/{run_id}/feedback";
const PRESSED = "aria-pressed:text-accent aria-pressed:*:fill-accent/20";

export function Rating({ threadId, runId }: { threadId: string; runId: string }) {
  const queryKey = ["feedback", threadId];
  const rating = useQuery({
    queryKey,
    queryFn: () => unwrap(api.GET("/api/threads/{thread_id}/feedback", { params: { path: { thread_id: threadId } } })),
    select: (all) => all.find(({ run_id }) => run_id === runId)?.rating,
    staleTime: Infinity,
  }).data;
  const [explaining, setExplaining] = useState(false);
  const close = () => setExplaining(false);

  async function give(body?: Schemas["GiveFeedback"]) {
    const params = { path: { thread_id: threadId, run_id: runId } };
    await (body ? unwrap(api.PUT(ROUTE, { params, body })) : unwrap(api.DELETE(ROUTE, { params })));
    await queryClient.invalidateQueries({ queryKey });
  }
  const toggle = useMutation({
    mutationFn: (pressed: number) => give(pressed === rating ? undefined : { rating: pressed }),
    onMutate: (pressed) => ({ asksWhy: pressed === -1 && rating !== -1 }),
    onSuccess: (_, __, { asksWhy }) => setExplaining(asksWhy),
  });
  return (
    <>
      <IconButton
        label={t("Good answer")}
        icon={ThumbsUp}
        aria-pressed={rating === 1}
        className={PRESSED}
        onClick={() => toggle.mutate(1)}
      />
      <IconButton
        label={t("Bad answer")}
        icon={ThumbsDown}
        aria-pressed={rating === -1}
        className={PRESSED}
        onClick={() => toggle.mutate(-1)}
      />
      <Failure error={toggle.error} />
      {explaining && (
        <Panel title={t("What was wrong?")} onClose={close}>
          <Form
            verb={t("Send the comment")}
            onSubmit={(field) => give({ rating: -1, comment: field("comment") }).then(close)}
          >
            <TextField label={t("Admins can read this comment, but not the thread.")} name="comment" maxLength={4000} />
          </Form>
        </Panel>
      )}
    </>
  );
}
