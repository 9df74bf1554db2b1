import { Fragment, type ReactNode } from "react";
import { t } from ".";

/** Like `t`, for a sentence with elements in it, which another language may put in another order. */
export function rich(text: string, parts: Record<string, ReactNode>): ReactNode {
  return t(text, { skipInterpolation: true })
    .split(/\{\{(\w+)\}\}/)
    .map((piece, at) => (at % 2 ? <Fragment key={at}>{parts[piece]}</Fragment> : piece));
}
