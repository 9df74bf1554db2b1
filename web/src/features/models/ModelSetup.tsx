import { useIsAdmin } from "@/features/auth/account";
import { Notice } from "@/ui/Notice";
import { ModelForm } from "./ModelForm";

/** What a person sees in place of the composer until there is a model. */
export function ModelSetup() {
  const admin = useIsAdmin();
  return (
    <>
      <div className="space-y-2">
        <h1 className="font-serif text-3xl sm:text-4xl">First, connect a model</h1>
        <p className="text-soft">Brocket does the work in a sandbox. It needs a language model to do the thinking.</p>
      </div>
      {admin ? <ModelForm /> : <Notice>Ask an admin to add a model in Settings.</Notice>}
    </>
  );
}
