import type { Schemas } from "@/api/types";
import { t } from "@/i18n";
import { Notice } from "@/ui/Notice";
import { Sentence } from "@/ui/Sentence";

export function TestOutcome({ result }: { result?: Schemas["ModelTestResult"] }) {
  if (!result) return null;
  return (
    <Notice tone={result.ok ? "good" : "bad"}>
      {result.ok ? (
        t("It works: the model answered in {{latency_ms}} ms.", { latency_ms: result.latency_ms })
      ) : (
        <Sentence text={result.detail} />
      )}
    </Notice>
  );
}
