// @ts-check
// Turns a table's profile into one page that needs no script and no network.

const fs = require("node:fs");
const path = require("node:path");

/**
 * @typedef {{ name: string, type: string, missing: number, distinct: number, min?: number, max?: number,
 *   mean?: number, top: { value: string, count: number }[] }} Column
 * @typedef {{ source?: string, rows: number, columns: Column[] }} Profile
 */

const STYLE = `
:root { color-scheme: light dark; font: 15px/1.5 system-ui, sans-serif }
body { max-width: 64rem; margin: 2rem auto; padding: 0 1rem }
main { display: grid; gap: 1rem; grid-template-columns: repeat(auto-fill, minmax(18rem, 1fr)) }
section { border: 1px solid #8885; border-radius: 8px; padding: 1rem; overflow-wrap: anywhere }
h2 { font-size: 1.05rem; margin: 0 }
p { margin: .25rem 0 .75rem; opacity: .75 }
table { width: 100%; border-spacing: 0 3px }
td { padding: 0 .4rem }
td + td { text-align: right; width: 1%; white-space: nowrap }`;

/** @param {unknown} text */
const escaped = (text) => String(text).replace(/[&<>"']/g, (mark) => `&#${mark.charCodeAt(0)};`);
/** @param {unknown} value */
const figure = (value) => Number(value).toLocaleString("en-US", { maximumFractionDigits: 4 });

/** @param {Column} column */
function section({ name, type, missing, distinct, min, max, mean, top }) {
  const range = type === "number" ? `<br>From ${figure(min)} to ${figure(max)}, mean ${figure(mean)}` : "";
  const bars = top.map(({ value, count }) => {
    const bar = `background: linear-gradient(90deg, #4a90d955 ${(100 * count) / top[0].count}%, transparent 0)`;
    return `<tr><td style="${bar}">${escaped(value)}</td><td>${figure(count)}</td></tr>`;
  });
  return `<section><h2>${escaped(name)}</h2>
<p>${escaped(type)} · ${figure(distinct)} distinct · ${figure(missing)} missing${range}</p>
<table aria-label="Commonest values">${bars.join("")}</table></section>`;
}

/**
 * @param {string} file
 * @returns {Profile | undefined}
 */
function read(file) {
  try {
    const profile = JSON.parse(fs.readFileSync(file, "utf8").replace(/^\uFEFF/, ""));
    /** @param {Column} column */
    const isColumn = (column) => column.top.every(({ count }) => count > 0);
    return Number.isInteger(profile.rows) && profile.columns.every(isColumn) ? profile : undefined;
  } catch {
    return undefined;
  }
}

/** @param {{ params: { file?: string, title?: string }, context: { files: string[], output_dir: string } }} request */
function answer({ params, context }) {
  const named = params.file;
  const files = context.files.filter((file) => (named ? [file, path.basename(file)].includes(named) : file.endsWith(".json")));
  const profile = files.map(read).find(Boolean);
  if (!profile) {
    return { error: named ? `${named} is not a profile from csv-profile.` : "It was given no profile.json." };
  }
  const title = escaped(params.title || `Profile of ${profile.source ?? "a table"}`);
  const file = path.join(context.output_dir, "report.html");
  const page = `<!doctype html>
<html lang="en"><meta charset="utf-8"><meta name="viewport" content="width=device-width">
<title>${title}</title><style>${STYLE}</style>
<h1>${title}</h1><p>Rows: ${figure(profile.rows)} · Columns: ${profile.columns.length}</p>
<main>${profile.columns.map(section).join("\n")}</main></html>
`;
  fs.writeFileSync(file, page);
  return { result: { file, rows: profile.rows, columns: profile.columns.length } };
}

console.log(JSON.stringify(answer(JSON.parse(fs.readFileSync(0, "utf8")))));
