import { useMutation } from "@tanstack/react-query";
import { useState } from "react";
import { Button } from "@/ui/Button";
import { CopyButton } from "@/ui/CopyButton";
import { Field } from "@/ui/Field";
import { Mark } from "@/ui/Mark";
import { Failure, Notice } from "@/ui/Notice";
import { signIn } from "./account";

export function SignInPage() {
  const [token, setToken] = useState("");
  const attempt = useMutation({ mutationFn: signIn });
  const expired = new URLSearchParams(location.search).get("signin") === "expired";
  return (
    <main className="mx-auto flex min-h-dvh max-w-sm flex-col justify-center gap-5 px-4 py-10">
      <Mark className="size-14" />
      <h1 className="font-serif text-4xl">Sign in to Brocket</h1>
      {expired && attempt.isIdle && <Notice tone="bad">That link has been used or has expired.</Notice>}
      <p className="leading-relaxed text-soft">
        Open the one-time link that Brocket printed when it first started. For a fresh one, run this where the server
        runs:
      </p>
      <div className="flex items-center justify-between rounded-lg border bg-side py-1 pr-1 pl-3">
        <code className="text-sm">brocket link</code>
        <CopyButton text="brocket link" label="Copy the command" />
      </div>
      <form
        className="space-y-3 border-t pt-5"
        onSubmit={(event) => {
          event.preventDefault();
          attempt.mutate(token.trim());
        }}
      >
        <Field
          label="Link or token"
          hint="Paste the link, or the value of BROCKET_ADMIN_TOKEN."
          type="password"
          autoComplete="current-password"
          required
          value={token}
          onChange={(event) => setToken(event.target.value)}
        />
        <Failure error={attempt.error} />
        <Button type="submit" tone="primary" className="w-full" busy={attempt.isPending}>
          Sign in
        </Button>
      </form>
    </main>
  );
}
