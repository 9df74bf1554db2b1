import { expect, test } from "vitest";
import { BOX_HEIGHT, layOut, type GraphNode } from "./layout";

const graph = (edges: Record<string, string>): GraphNode[] =>
  Object.entries(edges).map(([id, after]) => ({ id, after: [...after] }));

const rows = (nodes: GraphNode[], width: number) => {
  const { boxes } = layOut(nodes, width);
  const tops = [...new Set(boxes.map(({ y }) => y))];
  return tops.map((top) => boxes.flatMap(({ id, y }) => (y === top ? id : [])).join(""));
};

test("what can run at once stands side by side, or in one column where there is no room", () => {
  const diamond = graph({ e: "bcd", a: "", b: "a", c: "a", d: "a" });
  expect(rows(diamond, 700)).toEqual(["a", "bcd", "e"]);
  expect(rows(diamond, 340)).toEqual(["a", "b", "c", "d", "e"]);
});

test("a node stands under what it depends on", () => {
  expect(rows(graph({ a: "", b: "", c: "b", d: "a" }), 700)).toEqual(["ab", "dc"]);
});

test("a cycle, a repeat and an unknown id still give a picture", () => {
  const { boxes, edges } = layOut(graph({ a: "b", b: "aax" }), 700);
  expect([boxes.map(({ id }) => id), edges.map(({ from, to }) => from + to)]).toEqual([["a", "b"], ["ab"]]);
  expect(layOut([], 700)).toEqual({ boxes: [], edges: [], height: 0 });
});

test("in any graph, boxes stay apart and in the room, and every edge leads down", () => {
  let seed = 7;
  const below = (limit: number) => (seed = (seed * 48271) % 2147483647) % limit;
  for (let round = 0; round < 200; round++) {
    const ids = Array.from({ length: 1 + below(12) }, (_, at) => String(at));
    const nodes = ids.map((id, at) => ({ id, after: ids.slice(0, at).filter(() => below(3) === 0) })).reverse();
    const room = 280 + below(500);
    const { boxes, edges, height } = layOut(nodes, room);
    const top = (id: string) => boxes.find((box) => box.id === id)!.y;
    const outside = boxes.filter(({ x, y, width }) => x < -0.01 || x + width > room + 0.01 || y + BOX_HEIGHT > height);
    const overlapping = boxes.filter((box, at) =>
      boxes.slice(0, at).some(({ x, y, width }) => y + BOX_HEIGHT > box.y && x + width > box.x),
    );
    const wrong = edges.filter(({ from, to, path }) => top(from) >= top(to) || /NaN|Infinity/.test(path));
    expect({ outside, overlapping, wrong }).toEqual({ outside: [], overlapping: [], wrong: [] });
    expect([boxes.length, edges.length]).toEqual([ids.length, nodes.flatMap(({ after }) => after).length]);
  }
});
