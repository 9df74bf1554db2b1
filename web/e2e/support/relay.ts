import { connect, createServer, type Socket } from "node:net";
import { listen } from "./listen";

/** A network between the browser and the server, which the test can take down. */
export async function startRelay(target: string) {
  const sockets = new Set<Socket>();
  let up = true;
  const url = await listen(
    createServer((near) => {
      if (!up) return near.destroy();
      const far = connect(Number(new URL(target).port), "127.0.0.1");
      sockets.add(near);
      near.pipe(far).pipe(near);
      near.on("error", () => far.destroy()).on("close", () => far.destroy());
      far.on("error", () => near.destroy());
    }),
  );
  return {
    url,
    cut() {
      up = false;
      sockets.forEach((socket) => socket.destroy());
    },
    mend: () => void (up = true),
  };
}
