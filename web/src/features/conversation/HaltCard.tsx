import { useMutation } from "@tanstack/react-query";
import { Link } from "@tanstack/react-router";
import { Play, RotateCw } from "lucide-react";
import type { Decision } from "@/api/types";
import { Approvals } from "@/features/approvals/Approvals";
import { aboutTheRun, GoOn } from "@/features/approvals/GoOn";
import { useIsAdmin } from "@/features/auth/account";
import { t } from "@/i18n";
import { Button } from "@/ui/Button";
import { Failure, Notice } from "@/ui/Notice";
import { Sentence } from "@/ui/Sentence";
import type { Halt, Session } from "./session";

/** Says why the agent is not at work though it has not finished, and offers the way on. */
export function HaltCard({ halt, session }: { halt: Halt; session: Session }) {
  const admin = useIsAdmin();
  const resume = useMutation({
    mutationFn: () => (halt.kind === "failed" ? session.retry(halt.run) : session.carryOn()),
  });
  if (halt.kind === "approval") {
    const { id, value } = halt.interrupt;
    const question = aboutTheRun(value);
    const decide = (decisions: Decision[]) => session.decide(id, decisions);
    return question ? (
      <GoOn key={id} action={question} onDecide={decide} />
    ) : (
      <Approvals key={id} request={value} onDecide={decide} />
    );
  }

  const failed = halt.kind === "failed";
  const action = (
    <Button icon={failed ? RotateCw : Play} busy={resume.isPending} onClick={() => resume.mutate()}>
      {failed ? t("Try again") : t("Continue")}
    </Button>
  );
  return (
    <div className="space-y-2">
      {failed ? (
        <Notice tone="bad" action={action}>
          <Sentence text={halt.run.error?.message ?? ""} />{" "}
          {admin && halt.run.error?.error === "ModelError" && (
            <Link to="/settings" className="link">
              {t("Model settings")}
            </Link>
          )}
        </Notice>
      ) : (
        <Notice action={action}>
          {halt.stopped ? t("Stopped. The work so far is kept.") : t("Paused. The work so far is kept.")}
        </Notice>
      )}
      <Failure error={resume.error} />
    </div>
  );
}
