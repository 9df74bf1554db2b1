import { useQuery } from "@tanstack/react-query";
import { api, unwrap } from "@/api/client";
import { t } from "@/i18n";
import { Answer } from "@/ui/Answer";
import { CopyButton } from "@/ui/CopyButton";
import { Notice } from "@/ui/Notice";

export function ModelRequest({ path }: { path: { thread_id: string; run_id: string; step_id: string } }) {
  const request = useQuery({
    queryKey: ["model request", path],
    async queryFn() {
      const { body, model_changed } = await unwrap(
        api.GET("/api/langgraph/threads/{thread_id}/runs/{run_id}/timeline/{step_id}/request", { params: { path } }),
      );
      return { text: JSON.stringify(body, null, 2), changed: model_changed };
    },
    staleTime: Infinity,
  });
  return (
    <Answer to={request}>
      {({ text, changed }) => (
        <div className="space-y-2">
          {changed && (
            <Notice>
              {t(
                "The model has since been changed or removed, so only the conversation and the tools are as they were.",
              )}
            </Notice>
          )}
          <div className="relative">
            <pre
              tabIndex={0}
              className="max-h-96 overflow-auto rounded-lg bg-side p-3 text-xs wrap-anywhere whitespace-pre-wrap"
            >
              {text}
            </pre>
            <div className="absolute top-1 right-3">
              <CopyButton text={text} label={t("Copy the request")} />
            </div>
          </div>
        </div>
      )}
    </Answer>
  );
}
