import { useQuery } from "@tanstack/react-query";
import { ACCOUNT_KEY, api, hasStatus, queryClient, unwrap } from "@/api/client";
import { Stored } from "@/browser/stored";
import { discardAllDrafts } from "@/features/composer/drafts";
import { discardAllSteering } from "@/features/conversation/steering";

const lastUser = new Stored<string>("localStorage", "brocket.user", "");

async function fetchAccount() {
  try {
    const account = await unwrap(api.GET("/api/auth/me"));
    const before = lastUser.get();
    lastUser.set(account.id);
    // A session can end with no sign-out, and the next person must not find what the last one typed.
    if (before && before !== account.id) await leave();
    return account;
  } catch (error) {
    if (hasStatus(error, 401)) return null;
    throw error;
  }
}

/** Its data is null while nobody is signed in. */
export const useAccount = () => useQuery({ queryKey: ACCOUNT_KEY, queryFn: fetchAccount, staleTime: 10_000 });

export const useIsAdmin = () => useAccount().data?.admin ?? false;

/** Takes a token, or a whole sign-in link. */
export async function signIn(entered: string) {
  const token = /^https?:\/\/.*[?&]token=([^&#]+)/.exec(entered)?.[1] ?? entered;
  await unwrap(api.POST("/api/auth/session", { body: { token } }));
  await queryClient.resetQueries();
}

export async function logIn(email: string, password: string) {
  await unwrap(api.POST("/api/auth/login", { body: { email, password } }));
  await queryClient.resetQueries();
}

export async function signOut() {
  await unwrap(api.POST("/api/auth/logout"));
  await leave();
}

/** Drops what the browser holds of the person who was here. */
export async function leave() {
  lastUser.set("");
  await discardAllDrafts();
  discardAllSteering();
  location.assign("/");
}
