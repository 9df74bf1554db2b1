import { useQuery } from "@tanstack/react-query";
import { ACCOUNT_KEY, api, hasStatus, queryClient, unwrap } from "@/api/client";
import { discardAllDrafts } from "@/features/composer/drafts";
import { discardAllSteering } from "@/features/conversation/steering";

async function fetchAccount() {
  try {
    return await unwrap(api.GET("/api/auth/me"));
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

export async function signOut() {
  await unwrap(api.POST("/api/auth/logout"));
  discardAllDrafts();
  discardAllSteering();
  location.assign("/");
}
