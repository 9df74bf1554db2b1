import { lazy, memo } from "react";
import { Fallback } from "@/ui/Fallback";
import { isTractable } from "./limits";

const RichText = lazy(() => import("./RichText"));

interface Props {
  text: string;
  /** More is coming, so marks that are still open are read as closed. */
  streaming?: boolean;
  /** The sandbox folder that relative links start from. */
  folder?: string;
}

export const Markdown = memo(function Markdown({ text, ...props }: Props) {
  const plain = <p className="whitespace-pre-wrap">{text}</p>;
  return (
    <div className="markdown">
      {isTractable(text) ? (
        <Fallback plain={plain}>
          <RichText text={text} {...props} />
        </Fallback>
      ) : (
        plain
      )}
    </div>
  );
});
