import { File, FileCode, FileImage, FileSpreadsheet, FileText, Presentation } from "lucide-react";
import { kindOf } from "./names";

const ICONS = {
  image: FileImage,
  html: FileCode,
  markdown: FileText,
  table: FileSpreadsheet,
  pdf: FileText,
  word: FileText,
  slides: Presentation,
  sheets: FileSpreadsheet,
  text: File,
};

export function FileIcon({ path }: { path: string }) {
  const Icon = ICONS[kindOf(path)];
  return <Icon size={16} className="shrink-0 text-accent" aria-hidden />;
}
