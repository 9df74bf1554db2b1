import { api, queryClient, unwrap } from "@/api/client";

export const SHARES = "shares";

export const ofThread = (thread_id: string) => ({ params: { path: { thread_id } } });

const refresh = () => queryClient.invalidateQueries({ queryKey: [SHARES] });

/** The token follows the `#`, which browsers send to no server. */
export const linkOf = (token: string) => `${location.origin}/shared#${token}`;

export const share = (threadId: string) =>
  unwrap(api.PUT("/api/threads/{thread_id}/share", ofThread(threadId))).then(refresh);

export const revoke = (threadId: string) =>
  unwrap(api.DELETE("/api/threads/{thread_id}/share", ofThread(threadId))).then(refresh);
