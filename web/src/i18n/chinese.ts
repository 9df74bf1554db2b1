const folders = import.meta.glob<Record<string, string>>("../**/zh.json", { eager: true, import: "default" });

/** Each folder keeps the Chinese for its own texts, in `zh.json`. */
export const words = Object.fromEntries(Object.values(folders).flatMap((folder) => Object.entries(folder)));
