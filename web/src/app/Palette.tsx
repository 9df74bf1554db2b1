import { useNavigate } from "@tanstack/react-router";
import { Command } from "cmdk";
import { Search } from "lucide-react";
import { useRef, useState } from "react";
import { useIsAdmin } from "@/features/auth/account";
import { preferredModel, useModels } from "@/features/models/models";
import { useConversationSearch } from "@/features/threads/search";
import { useThreads } from "@/features/threads/threads";
import { t } from "@/i18n";
import { LANGUAGES, switchLanguage } from "@/i18n/language";
import { Keys } from "@/ui/Keys";
import { ACTIONS, keysOf, performerOf } from "./actions";
import { Overlay } from "@/ui/Overlay";
import { PAGES } from "./pages";
import { tabsFor } from "./settingsTabs";
import { theme, THEMES } from "./theme";

interface Entry {
  id: string;
  label: string;
  note?: string | null;
  keys?: string[];
  perform: () => unknown;
}

const RECENT_THREADS = 5;

function useGroups(query: string): [string, Entry[]][] {
  const navigate = useNavigate();
  const admin = useIsAdmin();
  const models = useModels().data ?? [];
  const listed = useThreads().data ?? [];
  const found = useConversationSearch(query).data ?? [];

  const words = query.toLowerCase().split(/\s+/);
  const fits = ({ label }: Entry) => words.every((word) => label.toLowerCase().includes(word));
  const thread = (threadId: string, title?: string | null, hash?: string | null): Entry => ({
    id: threadId,
    label: title || t("Untitled thread"),
    perform: () => navigate({ to: "/threads/$threadId", params: { threadId }, hash: hash ?? undefined }),
  });
  const titled = listed.map(({ thread_id, title }) => thread(thread_id, title)).filter(fits);
  const mentions = found
    .filter(({ thread_id }) => !titled.some(({ id }) => id === thread_id))
    .map((hit) => ({ ...thread(hit.thread_id, hit.title, hit.message_id), note: hit.snippet }));

  const actions = ACTIONS.filter(([id]) => id !== "palette" && performerOf(id)).map(([id, action]) => ({
    id,
    label: action.label,
    keys: keysOf(action),
    perform: () => performerOf(id)?.(),
  }));
  const pages = [
    ...PAGES.map(({ to, label }) => ({ id: to, label, perform: () => navigate({ to }) })),
    ...tabsFor(admin).map(({ id, label }) => ({
      id: `/settings/${id}`,
      label: t("Settings: {{label}}", { label }),
      perform: () => navigate({ to: "/settings/$tab", params: { tab: id } }),
    })),
  ];
  const choices = [
    ...models.map(({ name, display_name }) => ({
      id: `model ${name}`,
      label: t("Model: {{display_name}}", { display_name }),
      perform: () => preferredModel.set(name),
    })),
    ...THEMES.map(({ value, label }) => ({
      id: value,
      label: t("Theme: {{label}}", { label }),
      perform: () => theme.set(value),
    })),
    ...LANGUAGES.map(({ value, label }) => ({
      id: value,
      label: t("Language: {{label}}", { label }),
      perform: () => switchLanguage(value),
    })),
  ];
  return [
    [t("Threads"), query ? titled : titled.slice(0, RECENT_THREADS)],
    [t("Actions"), actions.filter(fits)],
    [t("Go to"), pages.filter(fits)],
    [t("Preferences"), choices.filter(fits)],
    // Last, because they come late and must not push away what is about to be chosen.
    [t("In conversations"), query ? mentions : []],
  ];
}

export default function Palette({ onClose }: { onClose: () => void }) {
  const [query, setQuery] = useState("");
  const groups = useGroups(query.trim()).filter(([, entries]) => entries.length > 0);
  const ids = groups.flatMap(([, entries]) => entries.map(({ id }) => id));
  const [marked, setMarked] = useState("");
  // It is performed once the dialog has let go of the focus, which many actions move.
  const chosen = useRef<Entry>(null);
  return (
    <Overlay title={t("Command palette")} onClose={onClose} onClosed={() => chosen.current?.perform()}>
      <Command
        label={t("Command palette")}
        shouldFilter={false}
        vimBindings={false}
        loop
        value={ids.includes(marked) ? marked : (ids[0] ?? "")}
        onValueChange={setMarked}
        className="flex min-h-0 flex-col"
      >
        <div className="flex items-center gap-3 border-b px-4">
          <Search size={16} className="shrink-0 text-soft" aria-hidden />
          <Command.Input
            value={query}
            onValueChange={setQuery}
            maxLength={200}
            placeholder={t("Find a thread, a page or an action")}
            className="h-12 min-w-0 flex-1 text-base outline-none"
          />
        </div>
        {ids.length === 0 && (
          <p role="status" className="p-6 text-center text-sm text-soft">
            {t("Nothing matches.")}
          </p>
        )}
        <Command.List label={t("Matches")} className="max-h-[26rem] scroll-py-2 overflow-y-auto px-2 text-sm">
          {groups.map(([heading, entries]) => (
            <Command.Group
              key={heading}
              heading={<span className="block px-2.5 pt-3 pb-1 text-xs text-soft">{heading}</span>}
              className="last:pb-2"
            >
              {entries.map((entry) => (
                <Command.Item
                  key={entry.id}
                  value={entry.id}
                  onSelect={() => {
                    chosen.current = entry;
                    onClose();
                  }}
                  className="flex min-h-9 cursor-pointer items-center gap-3 rounded-lg px-2.5 py-1.5 aria-selected:bg-wash"
                >
                  <span className="min-w-0 flex-1">
                    <span className="block truncate">{entry.label}</span>
                    {entry.note && <span className="block truncate text-xs text-soft">{entry.note}</span>}
                  </span>
                  <span className="pointer-coarse:hidden">{entry.keys && <Keys keys={entry.keys} />}</span>
                </Command.Item>
              ))}
            </Command.Group>
          ))}
        </Command.List>
      </Command>
    </Overlay>
  );
}
