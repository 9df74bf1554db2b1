import { PptxViewer, RECOMMENDED_ZIP_LIMITS } from "@aiden0z/pptx-renderer";

const WIDTH = 960;

export async function draw(bytes: ArrayBuffer, into: HTMLElement, signal: AbortSignal) {
  const viewer = new PptxViewer(into, { width: WIDTH, zipLimits: RECOMMENDED_ZIP_LIMITS, pdfjs: false });
  signal.addEventListener("abort", () => viewer.destroy());
  await viewer.open(bytes, { renderMode: "list", listOptions: { showSlideLabels: true }, signal });
}
