import * as Menu from "@radix-ui/react-dropdown-menu";
import { Check } from "lucide-react";
import type { ReactNode } from "react";

export const MENU =
  "pointer-events-auto z-50 max-h-(--radix-dropdown-menu-content-available-height) max-w-[min(22rem,90vw)] min-w-44 overflow-y-auto rounded-xl border bg-card p-1 text-sm shadow-lg";
export const MENU_ITEM =
  "flex cursor-pointer items-center gap-3 rounded-lg px-2.5 py-2 outline-none data-highlighted:bg-wash";

interface Props<T extends string> {
  value: T;
  options: readonly { value: T; label: string; note?: string }[];
  onChange: (value: T) => void;
  /** The button that opens the menu. */
  children: ReactNode;
}

export function Choice<T extends string>({ value, options, onChange, children }: Props<T>) {
  return (
    <Menu.Root modal={false}>
      <Menu.Trigger asChild>{children}</Menu.Trigger>
      <Menu.Portal>
        <Menu.Content align="start" sideOffset={6} collisionPadding={8} className={MENU}>
          <Menu.RadioGroup value={value} onValueChange={(chosen) => onChange(chosen as T)}>
            {options.map((option) => (
              <Menu.RadioItem key={option.value} value={option.value} className={MENU_ITEM}>
                <span className="min-w-0 flex-1">
                  <span className="block truncate">{option.label}</span>
                  {option.note && <span className="block truncate text-xs text-soft">{option.note}</span>}
                </span>
                <Menu.ItemIndicator>
                  <Check size={15} className="text-accent" aria-hidden />
                </Menu.ItemIndicator>
              </Menu.RadioItem>
            ))}
          </Menu.RadioGroup>
        </Menu.Content>
      </Menu.Portal>
    </Menu.Root>
  );
}
