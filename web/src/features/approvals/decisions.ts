import type { Decision, Schemas } from "@/api/types";
import { t } from "@/i18n";

export type Action = Schemas["ActionRequest"];

const commandOf = ({ name, args }: Action) =>
  name === "bash" && typeof args.command === "string" ? args.command : null;

/** A command is edited as itself; any other call as JSON. */
export function editable(action: Action): { label: string; text: string } {
  const command = commandOf(action);
  return command === null
    ? { label: t("Arguments, as JSON"), text: JSON.stringify(action.args, null, 2) }
    : { label: t("Command"), text: command };
}

/** The decision to run `text` in the call's place. Throws the reason if it cannot be run. */
export function edited(action: Action, text: string): Decision {
  const decision = (args: Action["args"]): Decision => ({ type: "edit", edited_action: { name: action.name, args } });
  if (commandOf(action) !== null) {
    if (!text.trim()) throw new Error(t("The command is empty. To run nothing, reject it."));
    // The model's label described the old command.
    const kept = Object.entries(action.args).filter(([key]) => key !== "description");
    return decision({ ...Object.fromEntries(kept), command: text });
  }
  let args: unknown;
  try {
    args = JSON.parse(text);
  } catch (cause) {
    throw new Error(t("This is not valid JSON: {{message}}", { message: (cause as Error).message }), { cause });
  }
  if (!args || typeof args !== "object" || Array.isArray(args))
    throw new Error(t("The arguments must be a JSON object."));
  return decision(args as Action["args"]);
}
