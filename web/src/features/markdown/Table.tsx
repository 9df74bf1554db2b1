import { Download } from "lucide-react";
import { useRef, type ReactNode } from "react";
import { toCsv } from "@/browser/csv";
import { saveFile } from "@/browser/save";
import { t } from "@/i18n";
import { IconButton } from "@/ui/Button";

export function Table({ children }: { children?: ReactNode }) {
  const table = useRef<HTMLTableElement>(null);
  function save() {
    const rows = [...table.current!.rows].map((row) => [...row.cells].map((cell) => cell.innerText));
    saveFile("table.csv", new Blob([toCsv(rows)], { type: "text/csv" }));
  }
  return (
    <div className="group/table relative">
      <div tabIndex={0} className="overflow-x-auto rounded-xl border">
        <table ref={table}>{children}</table>
      </div>
      <IconButton
        label={t("Download the table as CSV")}
        icon={Download}
        onClick={save}
        className="top-px right-px pointer-coarse:ml-auto pointer-coarse:flex pointer-fine:absolute pointer-fine:bg-side pointer-fine:not-group-focus-within/table:not-group-hover/table:opacity-0"
      />
    </div>
  );
}
