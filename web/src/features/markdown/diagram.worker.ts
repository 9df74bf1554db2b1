import mermaid from "mermaid";
import type { Drawing, Order } from "./diagrams";

async function draw({ source, dark }: Order): Promise<Drawing> {
  try {
    const config = { theme: dark ? ("dark" as const) : ("default" as const), securityLevel: "strict" as const };
    const { svg, width, height } = await mermaid.render("diagram", source, { config });
    return { url: `data:image/svg+xml,${encodeURIComponent(svg)}`, width, height };
  } catch (error) {
    return { fault: (error as Error).message.split("\n")[0]! };
  }
}

self.onmessage = ({ data }: MessageEvent<Order>) => void draw(data).then((drawing) => self.postMessage(drawing));
