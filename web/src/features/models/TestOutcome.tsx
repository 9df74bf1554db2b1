import type { Schemas } from "@/api/types";
import { Notice } from "@/ui/Notice";
import { Sentence } from "@/ui/Sentence";

export function TestOutcome({ result }: { result?: Schemas["ModelTestResult"] }) {
  if (!result) return null;
  return (
    <Notice tone={result.ok ? "good" : "bad"}>
      {result.ok ? `It works: the model answered in ${result.latency_ms} ms.` : <Sentence text={result.detail} />}
    </Notice>
  );
}
