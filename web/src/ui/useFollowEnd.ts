import { useCallback, useEffect, useRef, useState } from "react";

/** Keeps a scroller at its end while its only child grows, until the person scrolls up. */
export function useFollowEnd<T extends HTMLElement>(startAtEnd = true) {
  const scroller = useRef<T>(null);
  const following = useRef(startAtEnd);
  const [away, setAway] = useState(false);

  const toEnd = useCallback(() => {
    following.current = true;
    scroller.current?.scrollTo({ top: scroller.current.scrollHeight });
  }, []);

  useEffect(() => {
    const element = scroller.current!;
    let lastTop = element.scrollTop;
    const measure = () => {
      const gap = element.scrollHeight - element.scrollTop - element.clientHeight;
      if (gap < 8) following.current = true;
      else if (element.scrollTop < lastTop) following.current = false;
      lastTop = element.scrollTop;
      setAway(!following.current && gap > 80);
    };
    // What a person unfolds should stay where they clicked it.
    const hold = (event: Event) => {
      if ((event.target as Element).closest("[aria-expanded=false]")) following.current = false;
    };
    const observer = new ResizeObserver(() => {
      if (following.current) toEnd();
      // Content that shrinks moves the scroller up too, which must not pass for the person's doing.
      lastTop = element.scrollTop;
      measure();
    });
    observer.observe(element);
    observer.observe(element.firstElementChild!);
    element.addEventListener("scroll", measure, { passive: true });
    element.addEventListener("click", hold);
    return () => {
      observer.disconnect();
      element.removeEventListener("scroll", measure);
      element.removeEventListener("click", hold);
    };
  }, [toEnd]);

  return { scroller, away, toEnd };
}
