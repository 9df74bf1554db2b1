import clsx from "clsx";
import { useImperativeHandle, useLayoutEffect, useRef, type ComponentProps } from "react";

/** A text area as tall as its text. */
export function GrowingText({ className, ref, ...props }: ComponentProps<"textarea">) {
  const area = useRef<HTMLTextAreaElement>(null);
  useImperativeHandle(ref, () => area.current!);
  useLayoutEffect(() => {
    const element = area.current!;
    // The margin holds its place while it is measured, or the conversation above would lose its scroll position.
    element.style.marginBottom = element.style.height;
    element.style.height = "auto";
    element.style.height = `${element.scrollHeight + element.offsetHeight - element.clientHeight}px`;
    element.style.marginBottom = "";
  }, [props.value]);
  return <textarea ref={area} rows={1} className={clsx("block max-h-[40dvh] resize-none", className)} {...props} />;
}
