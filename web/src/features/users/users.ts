import { useQuery } from "@tanstack/react-query";
import { api, queryClient, unwrap } from "@/api/client";
import type { Schemas } from "@/api/types";
import { t } from "@/i18n";

export type Account = Schemas["Account"];
export type Role = Schemas["UserRole"];

export const ROLES: Record<Role, string> = { member: t("Member"), admin: t("Admin") };
export const ROLE_OPTIONS = (["member", "admin"] as const).map((value) => ({ value, label: ROLES[value] }));

export const PEOPLE = "people";

export const useUsers = () => useQuery({ queryKey: [PEOPLE, "users"], queryFn: () => unwrap(api.GET("/api/users")) });

/** The result of a change, once every list of users, invitations and keys shows it. */
export async function changed<T>(change: Promise<T>): Promise<T> {
  const result = await change;
  await queryClient.invalidateQueries({ queryKey: [PEOPLE] });
  return result;
}
