// Where a graph's boxes and edges go. Boxes have one height, so nothing has to be measured but the room.

export interface GraphNode {
  id: string;
  /** The ids of the nodes that it depends on. */
  after: string[];
}

export interface Box {
  id: string;
  x: number;
  y: number;
  width: number;
}

export interface Edge {
  from: string;
  to: string;
  /** SVG path data. */
  path: string;
}

export interface Layout {
  height: number;
  /** In reading order. Each comes after those that it depends on. */
  boxes: Box[];
  edges: Edge[];
}

export const BOX_HEIGHT = 72;

const GAP = 10;
const LAYER_GAP = 34;
const NARROWEST = 156;
const WIDEST = 280;
const LANE = 12;
const MOST_GUTTER = 60;

/** Layers from top to bottom where they fit, and else one column with the edges beside it. */
export function layOut(nodes: GraphNode[], width: number): Layout {
  const layers = layersOf(nodes);
  return inLayers(layers, width) ?? inColumn(layers.flat(), width);
}

/** Each node is one layer below its lowest dependency. Unknown ids are ignored, and a cycle is cut. */
function layersOf(nodes: GraphNode[]): GraphNode[][] {
  const known = new Set(nodes.map(({ id }) => id));
  const placed = new Set<string>();
  const layers = [];
  for (let left = nodes; left.length > 0; left = left.filter(({ id }) => !placed.has(id))) {
    const ready = left.filter(({ after }) => after.every((id) => placed.has(id) || !known.has(id)));
    const layer = (ready.length > 0 ? ready : left.slice(0, 1)).map(({ id, after }) => ({
      id,
      after: [...new Set(after)].filter((other) => placed.has(other)),
    }));
    layer.forEach(({ id }) => placed.add(id));
    layers.push(layer);
  }
  return layers;
}

const mean = (numbers: number[]) => numbers.reduce((sum, number) => sum + number, 0) / (numbers.length || 1);

function inLayers(layers: GraphNode[][], room: number): Layout | undefined {
  const boxes: Box[] = [];
  const edges: Edge[] = [];
  /** For each node above that a lower one needs: its edge so far, and where that ends. */
  let open = new Map<string, { x: number; path: string }>();
  for (const [depth, layer] of layers.entries()) {
    const below = new Set(layers.slice(depth + 1).flatMap((lower) => lower.flatMap(({ after }) => after)));
    // An edge that passes a layer takes a place in it, so that it crosses no box.
    const passing = [...open].filter(([id]) => below.has(id));
    const free = room - (layer.length + passing.length - 1) * GAP - passing.length * LANE;
    const width = Math.min(WIDEST, free / layer.length);
    if (width < NARROWEST) return undefined;

    const y = depth * (BOX_HEIGHT + LAYER_GAP);
    const above = open;
    const curve = (from: string, x: number) => {
      const { x: start, path } = above.get(from)!;
      return `${path}C${start} ${y - LAYER_GAP / 2} ${x} ${y - LAYER_GAP * 0.75} ${x} ${y - 6}V${y}`;
    };
    const places = [
      ...layer.map((node) => ({ id: node.id, node, width, near: mean(node.after.map((id) => above.get(id)!.x)) })),
      ...passing.map(([id, { x }]) => ({ id, node: undefined, width: LANE, near: x })),
    ].sort((one, other) => one.near - other.near);

    open = new Map();
    let x = (free - width * layer.length) / 2;
    for (const { id, node, width } of places) {
      const middle = x + width / 2;
      const bottom = y + BOX_HEIGHT;
      open.set(id, { x: middle, path: node ? `M${middle} ${bottom}` : `${curve(id, middle)}V${bottom}` });
      if (node) {
        boxes.push({ id, x, y, width });
        const sources = node.after.toSorted((one, other) => above.get(one)!.x - above.get(other)!.x);
        const apart = Math.min(24, width / sources.length);
        for (const [at, from] of sources.entries()) {
          edges.push({ from, to: id, path: curve(from, middle + (at - (sources.length - 1) / 2) * apart) });
        }
      }
      x += width + GAP;
    }
  }
  return { boxes, edges, height: Math.max(0, layers.length * (BOX_HEIGHT + LAYER_GAP) - LAYER_GAP) };
}

function inColumn(nodes: GraphNode[], room: number): Layout {
  const rows = new Map(nodes.map(({ id }, row) => [id, row]));
  /** The row up to which each lane is taken. */
  const taken: number[] = [];
  const lanes = new Map<string, number>();
  for (const [row, { id }] of nodes.entries()) {
    const last = nodes.findLastIndex(({ after }) => after.includes(id));
    if (last < 0) continue;
    const lane = [...taken, row].findIndex((until) => until <= row);
    taken[lane] = last;
    lanes.set(id, lane);
  }
  const spacing = Math.min(LANE, MOST_GUTTER / taken.length);
  const x = taken.length > 0 ? taken.length * spacing + 6 : 0;
  const top = (id: string) => rows.get(id)! * (BOX_HEIGHT + GAP);
  const edges = nodes.flatMap(({ id: to, after }) =>
    after.map((from) => {
      const lane = x - 16 - lanes.get(from)! * ((x - 17) / Math.max(1, taken.length - 1));
      const [out, into] = [top(from) + BOX_HEIGHT - 18, top(to) + 18];
      const path = `M${x} ${out}H${lane + 6}q-6 0 -6 6V${into - 6}q0 6 6 6H${x}`;
      return { from, to, path };
    }),
  );
  const boxes = nodes.map(({ id }) => ({ id, x, y: top(id), width: room - x }));
  return { boxes, edges, height: nodes.length * (BOX_HEIGHT + GAP) - GAP };
}
