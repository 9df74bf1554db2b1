import { keepPreviousData, useQuery } from "@tanstack/react-query";
import { Download } from "lucide-react";
import { useState } from "react";
import { api, unwrap } from "@/api/client";
import { useIsAdmin } from "@/features/auth/account";
import { FeedbackReport } from "@/features/feedback/FeedbackReport";
import { t } from "@/i18n";
import { locale } from "@/i18n/language";
import { Answer } from "@/ui/Answer";
import { LINK_BUTTON } from "@/ui/Button";
import { Heading, Section } from "@/ui/Section";
import { Select } from "@/ui/Select";
import { DayChart, ShareChart, sumInWords } from "./charts";
import { OwnLimits, TeamLimits, USAGE } from "./Limits";

const PURPOSES: Record<string, string> = {
  agent: t("Lead agent"),
  subagent: t("Sub-agents"),
  memory: t("Memory"),
  aside: t("Titles, summaries and suggestions"),
};

function lastMonths() {
  const now = new Date();
  return Array.from({ length: 13 }, (_, back) => {
    const first = new Date(Date.UTC(now.getUTCFullYear(), now.getUTCMonth() - back));
    return {
      value: first.toISOString().slice(0, 7),
      label: first.toLocaleDateString(locale, { year: "numeric", month: "long", timeZone: "UTC" }),
    };
  });
}

export function UsageSettings() {
  const admin = useIsAdmin();
  const [months] = useState(lastMonths);
  const [month, setMonth] = useState(months[0]!.value);
  const route = admin ? "/api/usage/team" : "/api/usage";
  const report = useQuery({
    queryKey: [USAGE, route, month],
    queryFn: () => unwrap(api.GET(route, { params: { query: { month } } })),
    placeholderData: keepPreviousData,
  });
  return (
    <Section
      title={t("Usage")}
      lead={admin ? t("Everybody's model calls, by the days of UTC.") : t("Your model calls, by the days of UTC.")}
    >
      <div className="flex items-end justify-between gap-3">
        <Select label={t("Month")} value={month} options={months} onChange={setMonth} />
        <a href={`${route}?month=${month}&format=csv`} download className={LINK_BUTTON}>
          <Download size={15} aria-hidden />
          {t("Download as CSV")}
        </a>
      </div>
      <Answer to={report}>
        {({ total, by_day, by_model, by_purpose, users }) => (
          <>
            <p className="pt-2 font-medium">{sumInWords(total)}</p>
            {total.estimated && (
              <p className="text-xs text-soft">{t("A provider reported no usage, so some of this is estimated.")}</p>
            )}
            <DayChart days={by_day} />
            <div className="grid gap-3 sm:grid-cols-2">
              <ShareChart title={t("By model")} sums={Object.entries(by_model)} />
              <ShareChart
                title={t("By purpose")}
                sums={Object.entries(by_purpose).map(([purpose, sum]) => [PURPOSES[purpose] ?? purpose, sum])}
              />
            </div>
            {admin && (
              <ShareChart
                title={t("By user")}
                sums={users.filter(({ total }) => total.calls > 0).map(({ email, total }) => [email, total])}
              />
            )}
            <Heading>{t("Limits")}</Heading>
            {admin ? <TeamLimits users={users} /> : <OwnLimits />}
          </>
        )}
      </Answer>
      {admin && <FeedbackReport />}
    </Section>
  );
}
