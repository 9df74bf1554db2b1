import { keepPreviousData, useQuery } from "@tanstack/react-query";
import type { Schemas } from "@/api/types";
import { fetchUsage } from "@/features/conversation/requests";
import { displayName, useModels } from "@/features/models/models";
import { t } from "@/i18n";
import { Failure } from "@/ui/Notice";
import { costOf, figure, percent } from "./figures";

export function Spending({ threadId, usage }: { threadId: string; usage: Schemas["TokenUsage"] }) {
  const { input_tokens: input, output_tokens: output, cache_read_tokens: cached, estimated } = usage;
  const models = useModels().data ?? [];
  const split = useQuery({
    queryKey: ["usage", threadId, input + output],
    queryFn: () => fetchUsage(threadId),
    placeholderData: keepPreviousData,
    gcTime: 0,
  });
  const byModel = Object.entries(split.data?.by_model ?? {});
  const about = estimated ? "≈ " : "";
  const cost = costOf(usage.cost);
  const unpriced = byModel.flatMap(
    ([used]) => models.find(({ name, pricing }) => name === used && !pricing)?.display_name ?? [],
  );
  return (
    <>
      <section className="space-y-1.5 p-3.5">
        <h2 className="font-medium">{t("Used so far")}</h2>
        <dl className="space-y-1">
          <Row name={t("Input tokens")} value={about + figure(input)} />
          <Row name={t("Of those, cached")} value={`${figure(cached)} (${percent(cached, input)})`} />
          <Row name={t("Output tokens")} value={about + figure(output)} />
          <Row name={t("Cost")} value={cost ? about + cost : t("No prices are set")} />
        </dl>
        {cost && unpriced.length > 0 && (
          <p className="text-xs text-soft">
            {t("The cost leaves out {{unpriced}}, for lack of prices.", { unpriced: unpriced.join(", ") })}
          </p>
        )}
        {estimated && (
          <p className="text-xs text-soft">{t("Partly estimated: a provider did not report its usage.")}</p>
        )}
        <Failure error={split.error} retry={split.refetch} />
      </section>
      {byModel.length > 1 && (
        <section className="space-y-1.5 p-3.5">
          <h2 className="font-medium">{t("Tokens by model")}</h2>
          <dl className="space-y-1">
            {byModel.map(([name, { tokens }]) => (
              <Row key={name} name={displayName(models, name)} value={figure(tokens)} />
            ))}
          </dl>
        </section>
      )}
    </>
  );
}

function Row({ name, value }: { name: string; value: string }) {
  return (
    <div className="flex justify-between gap-3">
      <dt className="truncate text-soft">{name}</dt>
      <dd className="text-right tabular-nums">{value}</dd>
    </div>
  );
}
