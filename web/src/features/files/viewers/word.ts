import { renderAsync } from "docx-preview";

/** Word's bullets are letters of fonts that a browser may not have. */
const SYMBOLS = /[\uF020-\uF0FF]/g;

export async function draw(bytes: ArrayBuffer, into: HTMLElement) {
  await renderAsync(bytes, into, undefined, {
    // An embedded web page would be shown as it is.
    renderAltChunks: false,
    ignoreFonts: true,
    // The viewer never releases the object URLs that it makes otherwise.
    useBase64URL: true,
  });
  for (const style of into.querySelectorAll("style")) style.textContent = style.textContent.replace(SYMBOLS, "•");
  into.querySelector(".docx-wrapper")?.setAttribute("style", "background: none; padding: 0");
}
