import { Check, Copy, X } from "lucide-react";
import { useEffect, useState } from "react";
import { copyText } from "@/browser/clipboard";
import { t } from "@/i18n";
import { IconButton } from "./Button";

export function CopyButton({ text, label }: { text: string; label: string }) {
  const [copied, setCopied] = useState<boolean>();
  useEffect(() => {
    if (copied === undefined) return;
    const timer = setTimeout(() => setCopied(undefined), 2000);
    return () => clearTimeout(timer);
  }, [copied]);

  const outcome = copied ? { label: t("Copied"), icon: Check } : { label: t("The browser refused to copy"), icon: X };
  const look = copied === undefined ? { label, icon: Copy } : outcome;
  return <IconButton {...look} onClick={() => void copyText(text).then(setCopied)} />;
}
