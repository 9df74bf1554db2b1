import { CopyButton } from "@/ui/CopyButton";

/** A secret of which the server keeps only a hash. */
export const ShownOnce = ({ note, secret, copy }: { note: string; secret: string; copy: string }) => (
  <div role="status" className="space-y-2 rounded-xl border border-good/30 bg-good/6 p-3.5 text-sm">
    <p>{note}</p>
    <div className="flex items-center justify-between gap-2 rounded-lg border bg-card py-1 pr-1 pl-3">
      <code className="min-w-0 break-all select-all">{secret}</code>
      <CopyButton text={secret} label={copy} />
    </div>
  </div>
);
