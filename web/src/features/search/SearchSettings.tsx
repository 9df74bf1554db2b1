import { useMutation, useQuery } from "@tanstack/react-query";
import { useState } from "react";
import { api, queryClient, unwrap } from "@/api/client";
import type { Schemas } from "@/api/types";
import { t } from "@/i18n";
import { Button } from "@/ui/Button";
import { Field } from "@/ui/Field";
import { Failure, Loading, Notice } from "@/ui/Notice";
import { Section } from "@/ui/Section";
import { Select } from "@/ui/Select";
import { Sentence } from "@/ui/Sentence";

type Provider = Schemas["SearchProvider"];
type Draft = Schemas["SaveSearch"];

const KEY = ["web-search"];

const PROVIDERS: Record<Provider, { label: string; hint: string; key?: "needed" | "optional" }> = {
  duckduckgo: { label: "DuckDuckGo", hint: t("Needs no key, but often turns servers away as bots.") },
  searxng: {
    label: "SearXNG",
    hint: t("An instance of your own. Its settings.yml must list json under search.formats."),
    key: "optional",
  },
  tavily: { label: "Tavily", hint: t("A search API for agents, with a key from tavily.com."), key: "needed" },
  brave: { label: "Brave Search", hint: t("Brave's own index, with a key for its Search API."), key: "needed" },
  off: { label: t("None"), hint: t("The agent cannot search. It can still read pages whose address it knows.") },
};

const OPTIONS = Object.entries(PROVIDERS).map(([value, { label }]) => ({ value: value as Provider, label }));

export function SearchSettings() {
  const search = useQuery({ queryKey: KEY, queryFn: () => unwrap(api.GET("/api/search")) });
  return (
    <Section
      title={t("Web search")}
      lead={t(
        "Choose the service that gets the agent's searches. Under a network allowlist, its host must be on the list.",
      )}
    >
      <Failure error={search.error} retry={search.refetch} />
      {search.isPending && <Loading />}
      {search.data && <SearchForm {...search.data} />}
    </Section>
  );
}

function SearchForm({ provider, base_url, max_results, has_api_key, saved, fault }: Schemas["SearchSettings"]) {
  const [edited, setEdited] = useState<Draft>();
  const stored: Draft = { provider, base_url, max_results };
  const draft = edited ?? stored;
  const { hint, key } = PROVIDERS[draft.provider];
  const keepsKey = has_api_key && draft.provider === provider && draft.base_url === base_url;

  const test = useMutation({ mutationFn: (body: Draft) => unwrap(api.POST("/api/search/test", { body })) });
  const save = useMutation({
    mutationFn: (body: Draft | null) => unwrap(body ? api.PUT("/api/search", { body }) : api.DELETE("/api/search")),
    onMutate: () => edited,
    onSuccess(settings, body, sent) {
      queryClient.setQueryData(KEY, settings);
      setEdited((latest) => (latest === sent ? undefined : latest));
      if (!body) test.reset();
    },
  });
  function change(next: Draft) {
    setEdited(next);
    test.reset();
  }

  return (
    <form
      className="space-y-4"
      onSubmit={(event) => {
        event.preventDefault();
        save.mutate(draft);
      }}
    >
      <Select
        label={t("Service")}
        hint={hint}
        value={draft.provider}
        options={OPTIONS}
        onChange={(chosen) => change(chosen === provider ? stored : { provider: chosen, max_results })}
      />
      {draft.provider !== "off" && (
        <>
          <Field
            label={t("Address")}
            required={draft.provider === "searxng"}
            placeholder={draft.provider === "searxng" ? "http://localhost:8080" : t("The service's own")}
            value={draft.base_url ?? ""}
            onChange={({ target }) => change({ ...draft, base_url: target.value })}
          />
          {key && (
            <Field
              label={t("API key")}
              type="password"
              autoComplete="new-password"
              hint={key === "optional" && t("Only for an instance behind a login: a token, or USER:PASSWORD.")}
              placeholder={keepsKey ? t("Saved. Leave empty to keep it") : undefined}
              value={draft.api_key ?? ""}
              onChange={({ target }) => change({ ...draft, api_key: target.value || undefined })}
            />
          )}
          <Field
            label={t("Results for a search")}
            type="number"
            min={1}
            max={20}
            hint={t("The agent can ask for more, up to 20.")}
            value={draft.max_results ?? ""}
            onChange={({ target }) => change({ ...draft, max_results: target.value ? Number(target.value) : null })}
          />
        </>
      )}
      {fault && !edited && <Notice tone="bad">{fault}</Notice>}
      {test.data && (
        <Notice tone={test.data.ok ? "good" : "bad"}>
          {test.data.ok ? (
            t("It works. {{detail}}", { detail: test.data.detail })
          ) : (
            <Sentence text={test.data.detail} />
          )}
        </Notice>
      )}
      <Failure error={save.error ?? test.error} />
      <div className="flex flex-wrap items-center justify-end gap-3 border-t py-3">
        <span role="status" className="text-sm text-soft">
          {edited ? t("Not saved yet") : save.isSuccess && t("Saved. It applies at once.")}
        </span>
        {saved && (
          <Button disabled={save.isPending} onClick={() => save.mutate(null)}>
            {t("Use the server's default")}
          </Button>
        )}
        <Button
          disabled={draft.provider === "off"}
          busy={test.isPending}
          onClick={() => {
            save.reset();
            test.mutate(draft);
          }}
        >
          {t("Test")}
        </Button>
        <Button type="submit" tone="primary" disabled={!edited} busy={save.isPending}>
          {t("Save search")}
        </Button>
      </div>
    </form>
  );
}
