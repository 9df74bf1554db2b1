import tailwind from "@tailwindcss/vite";
import react from "@vitejs/plugin-react";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { gzipSync } from "node:zlib";
import type { Plugin } from "vite";
import { defineConfig } from "vitest/config";

/** KaTeX lists each font in three formats, and all of them would end up inside the binary. */
const woff2Only: Plugin = {
  name: "woff2-only",
  enforce: "pre",
  transform: (css, id) =>
    id.endsWith("katex.min.css") ? css.replace(/,url\([^)]+\) format\("(woff|truetype)"\)/g, "") : undefined,
};

/** The server sends FILE.gz to browsers that accept it, and so never compresses at run time. */
const precompress: Plugin = {
  name: "precompress",
  writeBundle({ dir = "dist" }, bundle) {
    for (const name of Object.keys(bundle).filter((name) => /\.(js|css)$/.test(name))) {
      writeFileSync(join(dir, `${name}.gz`), gzipSync(readFileSync(join(dir, name)), { level: 9 }));
    }
  },
};

export default defineConfig({
  plugins: [woff2Only, precompress, react(), tailwind()],
  resolve: { tsconfigPaths: true },
  // Inlined fonts would need `data:` in the content security policy.
  build: { assetsInlineLimit: 0 },
  // So that Mermaid's worker loads only the kinds of diagram that it draws.
  worker: { format: "es" },
  server: { proxy: { "/api": { target: "http://127.0.0.1:2026", changeOrigin: false, ws: true } } },
  test: {
    projects: [
      { extends: true, test: { name: "unit", include: ["src/**/*.test.{ts,tsx}"], testTimeout: 60_000 } },
      {
        test: {
          name: "e2e",
          include: ["e2e/*.test.ts"],
          fileParallelism: false,
          testTimeout: 120_000,
          hookTimeout: 60_000,
          expect: { poll: { timeout: 30_000 } },
        },
      },
      {
        test: {
          name: "bench",
          include: ["e2e/bench/*.test.ts"],
          testTimeout: 900_000,
          expect: { poll: { timeout: 120_000 } },
        },
      },
      {
        test: {
          name: "compose",
          include: ["e2e/compose/*.test.ts"],
          // Chromium drops its requests when the machine gains or loses an address, as when a project starts.
          fileParallelism: false,
          testTimeout: 300_000,
          // Without stand-ins, the first start builds the images from source.
          hookTimeout: 3_600_000,
          expect: { poll: { timeout: 60_000 } },
        },
      },
    ],
  },
});
