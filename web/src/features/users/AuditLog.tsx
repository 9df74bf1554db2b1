import { useInfiniteQuery } from "@tanstack/react-query";
import clsx from "clsx";
import { useState } from "react";
import { api, unwrap } from "@/api/client";
import type { Schemas } from "@/api/types";
import { t } from "@/i18n";
import { locale } from "@/i18n/language";
import { Button } from "@/ui/Button";
import { Failure, Loading, Notice } from "@/ui/Notice";
import { Section } from "@/ui/Section";
import { Select } from "@/ui/Select";
import { useUsers } from "./users";

type Kind = Schemas["AuditKind"];

const KINDS: Record<Kind, string> = {
  sign_in: t("Sign-in"),
  failed_sign_in: t("Failed sign-in"),
  approval: t("Approval"),
  setting: t("Setting changed"),
  account: t("Account"),
};

const KIND_OPTIONS: { value: Kind | ""; label: string }[] = [
  { value: "", label: t("Every kind") },
  ...Object.entries(KINDS).map(([value, label]) => ({ value: value as Kind, label })),
];

export function AuditLog() {
  const [kind, setKind] = useState<Kind | "">("");
  const [user, setUser] = useState("");
  const users = useUsers().data?.users.map(({ id, email }) => ({ value: id, label: email })) ?? [];
  const log = useInfiniteQuery({
    queryKey: ["audit", kind, user],
    queryFn({ pageParam }) {
      const query = { kind: kind || undefined, user_id: user || undefined, before: pageParam || undefined };
      return unwrap(api.GET("/api/audit", { params: { query } }));
    },
    initialPageParam: "",
    getNextPageParam: (page) => page.next,
  });
  const entries = log.data?.pages.flatMap((page) => page.entries);
  return (
    <Section
      title={t("Audit log")}
      lead={t("Sign-ins, approvals, and changes to settings and accounts. Entries are kept for a year.")}
    >
      <div className="grid grid-cols-2 gap-3">
        <Select label={t("Event")} value={kind} options={KIND_OPTIONS} onChange={setKind} />
        <Select
          label={t("Done by")}
          value={user}
          options={[{ value: "", label: t("Anyone") }, ...users]}
          onChange={setUser}
        />
      </div>
      <Failure error={log.error} retry={log.refetch} />
      {log.isPending && <Loading />}
      {entries?.length === 0 && <Notice>{t("Nothing like that has been recorded.")}</Notice>}
      {entries && entries.length > 0 && (
        <ol aria-label={t("Audit log")} className="divide-y rounded-xl border bg-card">
          {entries.map(({ id, at, email, kind, detail }) => (
            <li key={id} className="space-y-0.5 px-4 py-2.5 wrap-anywhere">
              <div className="flex flex-wrap justify-between gap-x-3 text-xs text-soft">
                <span>
                  <span className={clsx("font-medium", kind === "failed_sign_in" && "text-bad")}>{KINDS[kind]}</span>
                  {` · ${email}`}
                </span>
                <time dateTime={at}>
                  {new Date(at).toLocaleString(locale, { dateStyle: "medium", timeStyle: "medium" })}
                </time>
              </div>
              <div className="text-sm">{detail}</div>
            </li>
          ))}
        </ol>
      )}
      {log.hasNextPage && (
        <Button busy={log.isFetchingNextPage} onClick={() => void log.fetchNextPage()}>
          {t("Show older entries")}
        </Button>
      )}
    </Section>
  );
}
