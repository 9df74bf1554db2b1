import { useQuery } from "@tanstack/react-query";
import { api, fetchRaw, queryClient, unwrap } from "@/api/client";
import type { Schemas } from "@/api/types";
import { t } from "@/i18n";

export type Skill = Schemas["Skill"];
export type Installed = Schemas["SkillInstalled"];

const KEY = ["skills"];
const MAX_ARCHIVE_MIB = 16;

const named = (name: string) => ({ params: { path: { name } } });

export const useSkills = (enabled = true) =>
  useQuery({ queryKey: KEY, queryFn: async () => (await unwrap(api.GET("/api/skills"))).skills, enabled });

/** Never from the cache: an editor must start from the text as it is now. */
export const useSkillDetail = ({ name, editable }: Skill) =>
  useQuery({
    queryKey: ["skill", name, editable],
    queryFn: () => unwrap(api.GET(editable ? "/api/skills/custom/{name}" : "/api/skills/{name}", named(name))),
    gcTime: 0,
    staleTime: Infinity,
  });

async function changing<T>(change: Promise<T>): Promise<T> {
  const result = await change;
  await queryClient.invalidateQueries({ queryKey: KEY });
  return result;
}

export const switchSkill = (name: string, enabled: boolean) =>
  changing(unwrap(api.PUT("/api/skills/{name}", { ...named(name), body: { enabled } })));

export const saveSkill = (name: string, content: string) =>
  changing(unwrap(api.PUT("/api/skills/custom/{name}", { ...named(name), body: { content } })));

export const deleteSkill = (name: string) => changing(unwrap(api.DELETE("/api/skills/custom/{name}", named(name))));

export async function installZip(zip: Blob, replace: boolean): Promise<Installed> {
  // A browser that is refused in mid-upload reports only a broken connection.
  if (zip.size > MAX_ARCHIVE_MIB << 20)
    throw new Error(t("A skill's zip may have at most {{max_archive_mib}} MiB.", { max_archive_mib: MAX_ARCHIVE_MIB }));
  const init = { method: "POST", headers: { "Content-Type": "application/zip" }, body: zip };
  return (await (await changing(fetchRaw(`/api/skills/custom?replace=${replace}`, init))).json()) as Installed;
}

export const exportUrl = (name: string) => `/api/skills/${encodeURIComponent(name)}/export`;
