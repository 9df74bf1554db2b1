import katex from "katex";
import "katex/dist/katex.min.css";
import { useLayoutEffect, useRef } from "react";

export default function Formula({ tex, display }: { tex: string; display: boolean }) {
  const element = useRef<HTMLSpanElement>(null);
  useLayoutEffect(() => {
    const options = { throwOnError: false, strict: false, errorColor: "currentColor", maxSize: 20 };
    katex.render(tex, element.current!, { ...options, displayMode: display });
  }, [tex, display]);
  return <span ref={element} className={display ? "block overflow-x-auto overflow-y-hidden" : undefined} />;
}
