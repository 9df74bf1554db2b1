import { useId, useState, type KeyboardEvent } from "react";
import { isSendKey } from "@/browser/keys";
import { t } from "@/i18n";
import { useSkills } from "./skills";
import { search, slashQuery } from "./text";

const MOST_SHOWN = 50;

const reveal = (option: HTMLElement | null) => void option?.scrollIntoView({ block: "nearest" });

/** Completes a skill's `/name` at the start of a message. `onKey` says whether it has used the key. */
export function useSlashMenu(text: string, setText: (text: string) => void) {
  const id = useId();
  const query = slashQuery(text);
  const { data: skills = [] } = useSkills(query !== undefined);
  // What was chosen or dismissed holds only until the text changes.
  const [choice, setChoice] = useState({ text, at: 0, dismissed: false });
  if (choice.text !== text) setChoice({ text, at: 0, dismissed: false });
  const enabled = skills.filter((skill) => skill.enabled);
  const matches = query === undefined || choice.dismissed ? [] : search(enabled, query).slice(0, MOST_SHOWN);
  const current = matches[Math.min(choice.at, matches.length - 1)];

  function onKey(event: KeyboardEvent): boolean {
    if (!current || event.nativeEvent.isComposing) return false;
    const step = { ArrowDown: 1, ArrowUp: matches.length - 1 }[event.key];
    if (step !== undefined) setChoice({ ...choice, at: (matches.indexOf(current) + step) % matches.length });
    else if (event.key === "Escape") setChoice({ ...choice, dismissed: true });
    else if (isSendKey(event) || (event.key === "Tab" && !event.shiftKey)) setText(`/${current.name} `);
    else return false;
    event.preventDefault();
    return true;
  }

  const menu = current && (
    <ul
      id={id}
      role="listbox"
      aria-label={t("Skills")}
      tabIndex={0}
      className="absolute inset-x-0 bottom-full z-30 mb-2 max-h-[32dvh] overflow-y-auto rounded-xl border bg-card p-1 text-sm shadow-lg"
    >
      {matches.map((skill) => (
        <li
          key={skill.name}
          id={`${id}-${skill.name}`}
          ref={skill === current ? reveal : undefined}
          role="option"
          aria-selected={skill === current}
          // The message keeps the focus.
          onMouseDown={(event) => event.preventDefault()}
          onClick={() => setText(`/${skill.name} `)}
          className="flex cursor-pointer gap-3 rounded-lg px-2.5 py-1.5 hover:bg-wash aria-selected:bg-wash"
        >
          <span className="max-w-2/3 shrink-0 truncate font-medium">/{skill.name}</span>
          <span className="truncate text-soft">{skill.description}</span>
        </li>
      ))}
    </ul>
  );
  const aria = current && { "aria-controls": id, "aria-activedescendant": `${id}-${current.name}` };
  return { menu, onKey, aria };
}
