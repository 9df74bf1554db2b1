import { lazy, memo, useState } from "react";
import { Fallback } from "@/ui/Fallback";
import { isTractable } from "./limits";

const Lazy = lazy(() => import("./RichText"));
let loaded: typeof import("./RichText").default | undefined;

/** For a page that is sure to need it. React holds back what was suspended for 300 ms, however soon it is there. */
export const preloadMarkdown = () =>
  import("./RichText").then(
    (module) => void (loaded = module.default),
    () => {},
  );

interface Props {
  text: string;
  /** More is coming, so marks that are still open are read as closed. */
  streaming?: boolean;
  /** The sandbox folder that relative links start from. */
  folder?: string;
}

export const Markdown = memo(function Markdown({ text, ...props }: Props) {
  const [RichText] = useState(() => loaded ?? Lazy);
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
