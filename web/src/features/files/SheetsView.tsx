import clsx from "clsx";
import { useState } from "react";
import { extentOf } from "./extent";
import type { Schemas } from "@/api/types";
import { t } from "@/i18n";

import { Segments } from "@/ui/Segments";
import { NUMBER } from "./table";

type Sheet = Schemas["SheetPreview"];

const LABEL = "border-r border-b bg-side px-2 py-1 text-xs font-normal text-soft";

/** A, B, … Z, AA. */
const columnName = (index: number): string =>
  (index >= 26 ? columnName(Math.floor(index / 26) - 1) : "") + String.fromCharCode(65 + (index % 26));

export function SheetsView({ sheets }: { sheets: Sheet[] }) {
  const [chosen, setChosen] = useState(
    String(
      Math.max(
        0,
        sheets.findIndex(({ hidden }) => !hidden),
      ),
    ),
  );
  const sheet = sheets[Number(chosen)];
  const tabs = sheets.map(({ name, hidden }, at) => ({ value: String(at), label: hidden ? `${name} (hidden)` : name }));
  return (
    <>
      <div className="max-h-32 shrink-0 overflow-y-auto border-b px-3 py-1.5">
        <Segments label={t("Sheet")} value={chosen} options={tabs} onChange={setChosen} />
      </div>
      {sheet && <Grid key={chosen} sheet={sheet} />}
    </>
  );
}

function Grid({ sheet: { rows, truncated } }: { sheet: Sheet }) {
  if (rows.length === 0) return <p className="m-auto p-6 text-sm text-soft">{t("This sheet is empty.")}</p>;
  const columns = Array.from({ length: Math.max(...rows.map(({ cells }) => cells.length)) }, (_, at) => at);
  return (
    <>
      <div tabIndex={0} className="min-h-0 flex-1 overflow-auto -outline-offset-2">
        <table className="border-separate border-spacing-0 text-sm wrap-anywhere tabular-nums">
          <thead className="sticky top-0 z-10">
            <tr>
              <td className={clsx(LABEL, "sticky left-0")} />
              {columns.map((at) => (
                <th key={at} scope="col" className={clsx(LABEL, "whitespace-nowrap")}>
                  {columnName(at)}
                </th>
              ))}
            </tr>
          </thead>
          <tbody>
            {rows.map(({ number, cells }) => (
              <tr key={number} className="hover:bg-side">
                <th scope="row" className={clsx(LABEL, "sticky left-0 text-right whitespace-nowrap")}>
                  {number}
                </th>
                {columns.map((at) => (
                  <td
                    key={at}
                    className={clsx(
                      "border-r border-b px-2 py-1 align-top",
                      NUMBER.test(cells[at] ?? "") && "text-right",
                    )}
                  >
                    {cells[at] && <span className="inline-block w-max max-w-80 whitespace-pre-wrap">{cells[at]}</span>}
                  </td>
                ))}
              </tr>
            ))}
          </tbody>
        </table>
      </div>
      <p className="border-t px-3 py-2 text-xs text-soft">{extentOf(rows.length, columns.length, truncated)}</p>
    </>
  );
}
