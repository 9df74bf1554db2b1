import { useLocation } from "@tanstack/react-router";
import { useEffect, useMemo, useState } from "react";
import { flushSync } from "react-dom";
import type { Turn } from "./turns";

/** A long thread opens with this many turns, and shows as many more each time that it is asked. */
export const PAGE = 20;
/** How many turns are shown on either side of one that the address names. */
const AROUND = 3;

export const turnElementId = (index: number) => `turn-${index}`;

/** Turns that are left out, from `from` up to but without `to`. */
export interface Gap {
  from: number;
  to: number;
}

/** The turns to draw, by index, and the gaps between them. Drawing a thousand would take many seconds. */
export function rowsOf(length: number, isShown: (index: number) => boolean): (number | Gap)[] {
  const rows: (number | Gap)[] = [];
  for (let index = 0; index < length; index++) {
    const last = rows.at(-1);
    if (isShown(index)) rows.push(index);
    else if (typeof last === "object") last.to++;
    else rows.push({ from: index, to: index + 1 });
  }
  return rows;
}

/** The last turns, those that were asked for, and those around the message in the address: `/threads/ID#MESSAGE`. */
export function useShownTurns(turns: Turn[]) {
  const messageId = useLocation({ select: ({ hash }) => hash });
  const [firstLength] = useState(turns.length);
  const [opened, setOpened] = useState<Gap[]>([]);
  const named = useMemo(
    () => turns.findIndex(({ ask, work }) => ask?.id === messageId || work.some(({ id }) => id === messageId)),
    [turns, messageId],
  );
  const rows = useMemo(() => {
    const tail = Math.min(firstLength, turns.length) - PAGE;
    const isNear = (index: number) => named >= 0 && Math.abs(index - named) <= AROUND;
    const isOpened = (index: number) => opened.some(({ from, to }) => from <= index && index < to);
    return rowsOf(turns.length, (index) => index >= tail || isNear(index) || isOpened(index));
  }, [turns.length, firstLength, named, opened]);

  useEffect(() => {
    if (named < 0) return;
    let timer: ReturnType<typeof setTimeout>;
    // A thread goes to its end in the first frame, and would not take an earlier move for the person's.
    const frame = requestAnimationFrame(() => {
      timer = setTimeout(() => document.getElementById(turnElementId(named))?.scrollIntoView());
    });
    return () => {
      cancelAnimationFrame(frame);
      clearTimeout(timer);
    };
  }, [named]);

  /** The gap at the top opens from its end, and any other from its start, which is how each is read. */
  function open({ from, to }: Gap) {
    const upwards = from === 0;
    flushSync(() => setOpened([...opened, upwards ? { from: to - PAGE, to } : { from, to: from + PAGE }]));
    const beside = document.getElementById(turnElementId(upwards ? to : from));
    // The button that had the focus is gone, or far away.
    beside?.focus({ preventScroll: true });
    beside?.scrollIntoView({ block: "center" });
  }

  return { rows, named, open };
}
