// Text as people save it: with or without a byte order mark, in Unicode or a legacy code page.

export const ENCODINGS = [
  { value: "utf-8", label: "UTF-8" },
  { value: "utf-16le", label: "UTF-16 LE" },
  { value: "utf-16be", label: "UTF-16 BE" },
  { value: "windows-1252", label: "Windows-1252" },
  { value: "windows-1250", label: "Windows-1250" },
  { value: "windows-1251", label: "Windows-1251" },
  { value: "macintosh", label: "Mac Roman" },
  { value: "gbk", label: "GBK" },
  { value: "big5", label: "Big5" },
  { value: "shift_jis", label: "Shift JIS" },
  { value: "euc-kr", label: "EUC-KR" },
] as const;

export type Encoding = (typeof ENCODINGS)[number]["value"];

/** `cut` says that the bytes are only the file's start, so the last character may be incomplete. */
export function decode(bytes: Uint8Array, encoding: Encoding, cut = false): string {
  const text = new TextDecoder(encoding).decode(bytes, { stream: cut });
  return text.replace(/\r+\n?/g, (ending) => (ending.endsWith("\n") ? "\n" : "\n".repeat(ending.length)));
}

/** The likeliest encoding, or null for a file that is not text. A legacy one is only ever a guess. */
export function detectEncoding(bytes: Uint8Array, cut = false): Encoding | null {
  if (bytes[0] === 0xff && bytes[1] === 0xfe) return "utf-16le";
  if (bytes[0] === 0xfe && bytes[1] === 0xff) return "utf-16be";

  const head = bytes.subarray(0, 4096);
  // A stray NUL does not make a file binary. Compressed data has one such byte in twelve.
  const controls = head.filter((byte) => byte < 9 || (byte > 13 && byte < 27)).length;
  if (controls > Math.max(1, head.length / 100)) return unmarkedUtf16(head);
  if (strictly(bytes, "utf-8", cut) !== null) return "utf-8";
  if (String.fromCharCode(...head.subarray(0, 5)) === "%PDF-") return null;

  // Accents stand alone or beside ASCII letters; in other scripts whole words are outside ASCII.
  const high = (at: number) => (bytes[at] ?? 0) >= 0x80;
  const letter = (at: number) => /[a-z]/i.test(String.fromCharCode(bytes[at] ?? 0));
  let [all, alone] = [0, 0];
  for (let at = 0; at < bytes.length; at++) {
    if (!high(at)) continue;
    all++;
    if ((!high(at - 1) && !high(at + 1)) || letter(at - 1) || letter(at + 1)) alone++;
  }
  if (share(strictly(bytes, "shift_jis", cut), /[\u3040-\u30ff]/g) > 0.2) return "shift_jis";
  if (alone / all > 0.3) return "windows-1252";
  if (share(strictly(bytes, "gbk", cut), /[\u3000-\u303f\u4e00-\u9fff\uff00-\uffef]/g) > 0.9) return "gbk";
  return alone / all < 0.1 && all > 8 ? "windows-1251" : "windows-1252";
}

function unmarkedUtf16(head: Uint8Array): Encoding | null {
  const readable = (encoding: Encoding) => {
    const text = decode(head, encoding, true);
    const ascii = text.replace(/[^\t\n -~]/g, "");
    return ascii.length > text.length / 2 && !/[^\P{Cc}\t\n]/u.test(text);
  };
  return (["utf-16le", "utf-16be"] as const).find(readable) ?? null;
}

function strictly(bytes: Uint8Array, encoding: Encoding, cut: boolean): string | null {
  try {
    return new TextDecoder(encoding, { fatal: true }).decode(bytes, { stream: cut });
  } catch {
    return null;
  }
}

/** How much of what is not ASCII matches. */
function share(text: string | null, pattern: RegExp): number {
  const foreign = text?.replace(/\p{ASCII}/gu, "") ?? "";
  return foreign ? (foreign.match(pattern)?.length ?? 0) / foreign.length : 0;
}
