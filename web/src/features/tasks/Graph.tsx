import clsx from "clsx";
import { useId, useLayoutEffect, useMemo, useRef, useState, type ReactNode } from "react";
import { BOX_HEIGHT, layOut, type GraphNode } from "./layout";

interface Props<Node> {
  label: string;
  nodes: Node[];
  /** What fills a node's box. */
  render: (node: Node) => ReactNode;
  /** Whether the edges that leave this node are still dashed. */
  isPending?: (node: Node) => boolean;
}

export function Graph<Node extends GraphNode>({ label, nodes, render, isPending }: Props<Node>) {
  const root = useRef<HTMLDivElement>(null);
  const arrow = useId();
  const [width, setWidth] = useState(0);
  const [pointed, setPointed] = useState<string>();
  useLayoutEffect(() => {
    const element = root.current!;
    const observer = new ResizeObserver(() => setWidth(element.clientWidth));
    observer.observe(element);
    return () => observer.disconnect();
  }, []);
  const { boxes, edges, height } = useMemo(() => layOut(nodes, width), [nodes, width]);
  const byId = new Map(nodes.map((node) => [node.id, node]));
  return (
    <div ref={root} className={clsx("relative", width === 0 && "invisible")} style={{ height }}>
      <svg className="absolute size-full overflow-visible fill-none" aria-hidden>
        <marker id={arrow} viewBox="0 0 6 6" refX="6" refY="3" markerWidth="4" markerHeight="4" orient="auto">
          <path d="M0 0L6 3L0 6z" className="fill-soft" />
        </marker>
        {edges.map(({ from, to, path }) => (
          <path
            key={JSON.stringify([from, to])}
            d={path}
            markerEnd={`url(#${arrow})`}
            strokeWidth={1.5}
            strokeDasharray={isPending?.(byId.get(from)!) ? "4 4" : undefined}
            className={pointed === from || pointed === to ? "stroke-accent" : "stroke-soft/55"}
          />
        ))}
      </svg>
      <ul aria-label={label} onPointerLeave={() => setPointed(undefined)} onBlur={() => setPointed(undefined)}>
        {boxes.map(({ id, x, y, width }) => (
          <li
            key={id}
            className="absolute"
            style={{ left: x, top: y, width, height: BOX_HEIGHT }}
            onPointerEnter={() => setPointed(id)}
            onFocus={() => setPointed(id)}
          >
            {render(byId.get(id)!)}
          </li>
        ))}
      </ul>
    </div>
  );
}
