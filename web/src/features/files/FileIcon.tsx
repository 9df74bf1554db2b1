import { File, FileCode, FileImage, FileSpreadsheet, FileText } from "lucide-react";
import { kindOf } from "./names";

const ICONS = { image: FileImage, html: FileCode, markdown: FileText, table: FileSpreadsheet, text: File };

export function FileIcon({ path }: { path: string }) {
  const Icon = ICONS[kindOf(path)];
  return <Icon size={16} className="shrink-0 text-accent" aria-hidden />;
}
