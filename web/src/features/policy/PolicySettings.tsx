import { useMutation, useQuery } from "@tanstack/react-query";
import clsx from "clsx";
import { Plus, X } from "lucide-react";
import { useState, type ReactNode } from "react";
import { api, queryClient, unwrap } from "@/api/client";
import type { Schemas } from "@/api/types";
import { useServers } from "@/features/mcp/servers";
import { TOOLS } from "@/features/steps/tools";
import { t } from "@/i18n";
import { rich } from "@/i18n/rich";
import { Button, IconButton } from "@/ui/Button";
import { Failure, Loading } from "@/ui/Notice";
import { Section } from "@/ui/Section";
import { Segments } from "@/ui/Segments";

type Policy = Required<Schemas["ToolPolicy"]>;
type Rule = Schemas["CommandRule"];

const POLICY_KEY = ["tool-policy"];
const VERDICTS = [
  { value: "allow", label: t("Allow") },
  { value: "ask", label: t("Ask") },
  { value: "deny", label: t("Deny") },
] as const;
const TOOL_VERDICTS = [{ value: "default", label: t("Default") }, ...VERDICTS] as const;

export function PolicySettings() {
  const saved = useQuery({ queryKey: POLICY_KEY, queryFn: () => unwrap(api.GET("/api/tool-policy")) });
  return (
    <Section
      title={t("Tool policy")}
      lead={t(
        "Choose what the agent may do by itself, what waits for approval, and what is refused. Commands run in the sandbox whatever you choose.",
      )}
    >
      <Failure error={saved.error} retry={saved.refetch} />
      {saved.isPending && <Loading />}
      {saved.data && <PolicyForm saved={{ default: "allow", tools: {}, commands: [], ...saved.data }} />}
    </Section>
  );
}

function PolicyForm({ saved }: { saved: Policy }) {
  const [edited, setEdited] = useState<Policy>();
  const policy = edited ?? saved;
  const servers = new Map(
    useServers().data?.map(({ name, prefix }) => [`${prefix}*`, t("Every tool of {{name}}", { name })]),
  );
  const save = useMutation({
    async mutationFn() {
      const commands = policy.commands.map((rule) => ({ ...rule, pattern: rule.pattern.trim() }));
      await unwrap(api.PUT("/api/tool-policy", { body: { ...policy, commands } }));
      await queryClient.invalidateQueries({ queryKey: POLICY_KEY });
    },
    onSuccess: () => setEdited((latest) => (latest === policy ? undefined : latest)),
  });

  const change = (changes: Partial<Policy>) => setEdited({ ...policy, ...changes });
  function setTool(name: string, verdict: Schemas["Verdict"] | "default") {
    const tools = { ...policy.tools };
    if (verdict === "default") delete tools[name];
    else tools[name] = verdict;
    change({ tools });
  }
  const setRule = (at: number, rule: Rule) => change({ commands: policy.commands.with(at, rule) });

  return (
    <form
      className="space-y-3"
      onSubmit={(event) => {
        event.preventDefault();
        save.mutate();
      }}
    >
      <div className="divide-y rounded-xl border bg-card">
        <Row name={t("Default")} about={t("For every tool that has no choice of its own")}>
          <Segments
            label={t("Default")}
            value={policy.default}
            options={VERDICTS}
            onChange={(verdict) => change({ default: verdict })}
          />
        </Row>
        {[...new Set([...TOOLS.keys(), ...servers.keys(), ...Object.keys(saved.tools)])].map((name) => (
          <Row key={name} name={<code>{name}</code>} about={TOOLS.get(name)?.about ?? servers.get(name)}>
            <Segments
              label={name}
              value={policy.tools[name] ?? "default"}
              options={TOOL_VERDICTS}
              onChange={(verdict) => setTool(name, verdict)}
            />
          </Row>
        ))}
      </div>

      <h3 className="pt-4 font-medium">{t("Command patterns")}</h3>
      <p className="text-sm text-soft">
        {rich(
          "A pattern matches a whole command, and {{code}} stands for any text. A command that matches none gets the choice for {{code2}}.",
          { code: <code>*</code>, code2: <code>bash</code> },
        )}
      </p>
      {policy.commands.map((rule, at) => (
        <div key={at} className="flex flex-wrap items-center gap-2">
          <input
            aria-label={t("Pattern {{at}}", { at: at + 1 })}
            className="field flex-1 basis-48 font-mono"
            placeholder="git push *"
            required
            autoFocus={rule.pattern === ""}
            autoCapitalize="off"
            spellCheck={false}
            value={rule.pattern}
            onChange={(event) => setRule(at, { ...rule, pattern: event.target.value })}
          />
          <Segments
            label={t("Choice for pattern {{at}}", { at: at + 1 })}
            value={rule.verdict}
            options={VERDICTS}
            onChange={(verdict) => setRule(at, { ...rule, verdict })}
          />
          <IconButton
            label={t("Remove pattern {{at}}", { at: at + 1 })}
            icon={X}
            onClick={() => change({ commands: policy.commands.toSpliced(at, 1) })}
          />
        </div>
      ))}
      <Button icon={Plus} onClick={() => change({ commands: [...policy.commands, { pattern: "", verdict: "ask" }] })}>
        {t("Add a pattern")}
      </Button>

      <Failure error={save.error} />
      <div className={clsx("bottom-0 flex items-center justify-end gap-3 border-t bg-page py-3", edited && "sticky")}>
        <span role="status" className="text-sm text-soft">
          {edited ? t("Not saved yet") : save.isSuccess && t("Saved. It applies from the next run.")}
        </span>
        <Button type="submit" tone="primary" disabled={!edited} busy={save.isPending}>
          {t("Save policy")}
        </Button>
      </div>
    </form>
  );
}

function Row({ name, about, children }: { name: ReactNode; about?: string; children: ReactNode }) {
  return (
    <div className="flex flex-wrap items-center gap-x-4 gap-y-2 px-4 py-2.5">
      <div className="min-w-0 flex-1 basis-48">
        <div className="text-sm font-medium wrap-anywhere">{name}</div>
        <div className="text-xs text-soft">{about}</div>
      </div>
      {children}
    </div>
  );
}
