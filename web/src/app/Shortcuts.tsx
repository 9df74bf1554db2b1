import { X } from "lucide-react";
import { t } from "@/i18n";
import { IconButton } from "@/ui/Button";
import { Keys } from "@/ui/Keys";
import { ACTIONS, keysOf, MOD } from "./actions";
import { Overlay } from "@/ui/Overlay";

const ROWS: [string, string[]][] = [
  ...ACTIONS.filter(([, { keys }]) => keys).map(([, action]): [string, string[]] => [action.label, keysOf(action)]),
  [t("Send, or queue during a run"), ["Enter"]],
  [t("Steer the run"), [MOD, "Enter"]],
  [t("New line"), ["Shift", "Enter"]],
  [t("Edit your last message, from an empty box"), ["↑"]],
  [t("Name a skill"), ["/"]],
];

export default function Shortcuts({ onClose }: { onClose: () => void }) {
  return (
    <Overlay title={t("Keyboard shortcuts")} onClose={onClose}>
      <div className="flex items-center justify-between pt-4 pr-3 pl-5">
        <p aria-hidden className="font-serif text-2xl">
          {t("Keyboard shortcuts")}
        </p>
        <IconButton label={t("Close")} icon={X} onClick={onClose} />
      </div>
      <dl tabIndex={0} className="divide-y overflow-y-auto px-5 py-2 text-sm -outline-offset-2">
        {ROWS.map(([label, keys]) => (
          <div key={label} className="flex items-center justify-between gap-4 py-2">
            <dt>{label}</dt>
            <dd>
              <Keys keys={keys} />
            </dd>
          </div>
        ))}
      </dl>
    </Overlay>
  );
}
