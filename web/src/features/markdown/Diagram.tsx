import { keepPreviousData, useQuery } from "@tanstack/react-query";
import { CodeXml, Network } from "lucide-react";
import { useState } from "react";
import { useIsDark } from "@/app/theme";
import { t } from "@/i18n";
import { IconButton } from "@/ui/Button";
import { useSeen } from "@/ui/useSeen";
import { Code, CodeFrame } from "./CodeBlock";
import { drawDiagram } from "./diagrams";

/** A diagram is not shrunk below this share of its size, at which its labels can still be read. */
const LEAST_SCALE = 0.6;

/** It is shown as an image, in which a browser runs no script, follows no link and loads nothing. */
export function Diagram({ source, growing }: { source: string; growing: boolean }) {
  const [frame, seen] = useSeen<HTMLDivElement>();
  const dark = useIsDark();
  const [asText, setAsText] = useState(false);
  const { data, error } = useQuery({
    queryKey: ["diagram", source, dark],
    queryFn: ({ signal }) => drawDiagram({ source, dark }, signal),
    enabled: seen && !growing,
    staleTime: Infinity,
    placeholderData: keepPreviousData,
  });
  const picture = data && "url" in data ? data : undefined;
  const fault = data && "fault" in data ? data.fault : error?.message;
  const toggle = picture && (
    <IconButton
      label={asText ? t("Show the diagram") : t("Show the diagram's source")}
      icon={asText ? Network : CodeXml}
      onClick={() => setAsText(!asText)}
    />
  );
  return (
    <div ref={frame}>
      <CodeFrame code={source} language="mermaid" action={toggle}>
        {picture && !asText ? (
          <div tabIndex={0} className="overflow-x-auto p-4 -outline-offset-2">
            <img
              src={picture.url}
              alt={t("Diagram")}
              width={picture.width}
              height={picture.height}
              style={{ minWidth: picture.width * LEAST_SCALE }}
              className="mx-auto"
            />
          </div>
        ) : (
          <Code code={source} />
        )}
        {fault && !growing && (
          <p className="border-t px-3 py-2 text-xs wrap-anywhere text-soft">
            {t("This diagram cannot be drawn. {{fault}}", { fault })}
          </p>
        )}
      </CodeFrame>
    </div>
  );
}
