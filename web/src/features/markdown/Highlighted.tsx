import hljs from "highlight.js/lib/common";
import { memo } from "react";

export default memo(function Highlighted({ code, language }: { code: string; language: string }) {
  if (!hljs.getLanguage(language)) return code;
  // The highlighter escapes the code, so the only markup is its own.
  return <span dangerouslySetInnerHTML={{ __html: hljs.highlight(code, { language, ignoreIllegals: true }).value }} />;
});
