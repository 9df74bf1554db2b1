import clsx from "clsx";
import { LoaderCircle, type LucideIcon } from "lucide-react";
import type { ComponentProps } from "react";

const TONES = {
  primary: "bg-accent text-on-accent enabled:hover:brightness-110",
  danger: "bg-bad text-on-accent enabled:hover:brightness-110",
  plain: "border bg-card enabled:hover:bg-wash",
  quiet: "text-soft enabled:hover:bg-wash enabled:hover:text-ink",
};

type Props = ComponentProps<"button"> & { tone?: keyof typeof TONES; icon?: LucideIcon; busy?: boolean };

export function Button({ tone = "plain", icon: Icon, busy, disabled, className, children, ...props }: Props) {
  return (
    <button
      type="button"
      disabled={disabled || busy}
      className={clsx(
        "inline-flex h-9 shrink-0 items-center justify-center gap-1.5 rounded-lg px-3 text-sm font-medium transition disabled:opacity-50",
        TONES[tone],
        className,
      )}
      {...props}
    >
      {busy ? <Spinner /> : Icon && <Icon size={15} aria-hidden />}
      {children}
    </button>
  );
}

export const ICON_BUTTON =
  "inline-flex size-8 shrink-0 items-center justify-center rounded-lg text-soft transition not-disabled:hover:bg-wash not-disabled:hover:text-ink disabled:opacity-40";

type IconProps = ComponentProps<"button"> & { label: string; icon: LucideIcon };

export function IconButton({ label, icon: Icon, className, ...props }: IconProps) {
  return (
    <button type="button" aria-label={label} title={label} className={clsx(ICON_BUTTON, className)} {...props}>
      <Icon size={16} aria-hidden />
    </button>
  );
}

export const Spinner = () => <LoaderCircle size={15} className="shrink-0 animate-spin" aria-hidden />;

/** For a link that looks like a button. */
export const LINK_BUTTON =
  "inline-flex h-9 items-center gap-1.5 rounded-lg border bg-card px-3 text-sm font-medium hover:bg-wash";
