import clsx from "clsx";
import { useMemo } from "react";
import { extentOf } from "./extent";
import { t } from "@/i18n";

import { Notice } from "@/ui/Notice";
import { NUMBER, readTable } from "./table";

export function TableView({ text, cut }: { text: string; cut: boolean }) {
  const { preamble, header, rows, clipped, malformed } = useMemo(() => readTable(text, cut), [text, cut]);
  const numeric = header.map((_, at) => rows.length > 0 && rows.every((row) => !row[at] || NUMBER.test(row[at])));
  const cell = (at: number) => clsx("border-b px-3 py-1.5 align-top", numeric[at] ? "text-right" : "text-left");
  const content = (value: string) => <span className="inline-block w-max max-w-96 whitespace-pre-wrap">{value}</span>;
  return (
    <>
      {malformed && (
        <div className="p-3">
          <Notice>{t("A quotation mark in this file is out of place, so some cells may have run together.")}</Notice>
        </div>
      )}
      <div tabIndex={0} className="min-h-0 flex-1 overflow-auto -outline-offset-2">
        {preamble.length > 0 && <p className="p-3 text-sm whitespace-pre-wrap text-soft">{preamble.join("\n")}</p>}
        <table className="w-full border-separate border-spacing-0 text-sm wrap-anywhere tabular-nums">
          <thead className="sticky top-0 bg-side">
            <tr>
              {header.map((name, at) => (
                <th key={at} className={clsx(cell(at), "font-medium")}>
                  {content(name)}
                </th>
              ))}
            </tr>
          </thead>
          <tbody>
            {rows.map((row, line) => (
              <tr key={line} className="hover:bg-side">
                {row.map((value, at) => (
                  <td key={at} className={cell(at)}>
                    {content(value)}
                  </td>
                ))}
              </tr>
            ))}
          </tbody>
        </table>
      </div>
      <p className="border-t px-3 py-2 text-xs text-soft">{extentOf(rows.length, header.length, clipped)}</p>
    </>
  );
}
