import { Lightbulb } from "lucide-react";
import { t } from "@/i18n";
import { Spinner } from "@/ui/Button";
import { Fold } from "@/ui/Fold";
import { useFollowEnd } from "@/ui/useFollowEnd";

export function Reasoning({ text, thinking }: { text: string; thinking: boolean }) {
  const summary = (
    <>
      {thinking ? <Spinner /> : <Lightbulb size={15} aria-hidden />}
      {thinking ? t("Thinking") : t("Reasoning")}
    </>
  );
  return (
    <Fold summary={summary} suggestOpen={thinking}>
      <Thoughts text={text} follow={thinking} />
    </Fold>
  );
}

function Thoughts({ text, follow }: { text: string; follow: boolean }) {
  const { scroller } = useFollowEnd<HTMLDivElement>(follow);
  return (
    <div ref={scroller} tabIndex={0} className="ml-2 max-h-56 overflow-y-auto border-l pl-4">
      <p className="text-sm leading-relaxed wrap-anywhere whitespace-pre-wrap text-soft">{text.trim()}</p>
    </div>
  );
}
