import { useMutation, useQuery } from "@tanstack/react-query";
import { api, unwrap } from "@/api/client";
import { t } from "@/i18n";
import { Answer } from "@/ui/Answer";
import { Button } from "@/ui/Button";
import { CopyButton } from "@/ui/CopyButton";
import { moment } from "@/ui/dates";
import { Failure } from "@/ui/Notice";
import { Panel } from "@/ui/Overlay";
import { linkOf, ofThread, revoke, share, SHARES } from "./shares";

export function ShareDialog({ threadId, onClose }: { threadId: string; onClose: () => void }) {
  const state = useQuery({
    queryKey: [SHARES, threadId],
    queryFn: () => unwrap(api.GET("/api/threads/{thread_id}/share", ofThread(threadId))),
  });
  const change = useMutation({ mutationFn: (act: typeof share) => act(threadId) });
  return (
    <Panel title={t("Share this thread")} onClose={onClose}>
      <p className="text-sm text-soft">
        {t(
          "Anyone who has the link and can reach this server can read what was said so far. They get no files, no output of tools and no later messages.",
        )}
      </p>
      <Answer to={state}>
        {({ share: made }) =>
          made ? (
            <>
              <div className="flex items-center justify-between gap-2 rounded-lg border py-1 pr-1 pl-3 text-sm">
                <code className="min-w-0 break-all select-all">{linkOf(made.token)}</code>
                <CopyButton text={linkOf(made.token)} label={t("Copy the link")} />
              </div>
              <p className="text-xs text-soft">{t("As of {{date}}", { date: moment(made.shared_at) })}</p>
              <div className="flex flex-wrap gap-2">
                {made.outdated && (
                  <Button onClick={() => change.mutate(share)}>{t("Include the newer messages")}</Button>
                )}
                <Button onClick={() => change.mutate(revoke)}>{t("Revoke the link")}</Button>
              </div>
            </>
          ) : (
            <Button tone="primary" busy={change.isPending} onClick={() => change.mutate(share)}>
              {t("Make a link")}
            </Button>
          )
        }
      </Answer>
      <Failure error={change.error} />
    </Panel>
  );
}
