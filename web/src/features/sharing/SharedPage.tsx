import { useQuery } from "@tanstack/react-query";
import { useLocation } from "@tanstack/react-router";
import { api, unwrap } from "@/api/client";
import { Markdown } from "@/features/markdown/Markdown";
import { t } from "@/i18n";
import { Answer } from "@/ui/Answer";
import { moment } from "@/ui/dates";
import { Mark } from "@/ui/Mark";

export function SharedPage() {
  const token = useLocation({ select: ({ hash }) => hash });
  const shared = useQuery({
    queryKey: ["shared", token],
    queryFn: () => unwrap(api.POST("/api/shares/open", { body: { token } })),
  });
  return (
    <main className="h-dvh overflow-y-auto" tabIndex={0}>
      <div className="mx-auto flex max-w-3xl flex-col gap-5 px-4 py-10">
        <Mark className="size-9" />
        <Answer to={shared}>
          {({ title, at, remarks }) => (
            <>
              <header className="border-b pb-4">
                <h1 className="font-serif text-3xl wrap-anywhere">{title || t("Untitled thread")}</h1>
                <p className="text-sm text-soft">{t("A read-only copy from {{date}}", { date: moment(at) })}</p>
              </header>
              {remarks.map(({ by, text, files, tools }, at) => (
                <article
                  key={at}
                  className={by === "user" ? "ml-auto max-w-[85%] rounded-2xl bg-wash px-4 py-2.5" : "space-y-2"}
                >
                  {tools.length > 0 && (
                    <p className="text-xs text-soft">{t("Tools: {{names}}", { names: tools.join(", ") })}</p>
                  )}
                  {by === "user" ? (
                    <p className="wrap-anywhere whitespace-pre-wrap">{text}</p>
                  ) : (
                    <Markdown text={text} />
                  )}
                  {files.length > 0 && (
                    <p className="text-xs wrap-anywhere text-soft">
                      {t("Files, not shared: {{names}}", { names: files.join(", ") })}
                    </p>
                  )}
                </article>
              ))}
            </>
          )}
        </Answer>
      </div>
    </main>
  );
}
