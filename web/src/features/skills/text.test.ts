import { expect, test } from "vitest";
import { nameIn, search, slashQuery } from "./text";

test("the name is read from the front matter alone, however it is written", () => {
  const texts = ["---\nname: a-1\n---\n", '\ufeff---\r\ndescription: x\r\nname: "a-1" # why\r\n---\r\nname: b'];
  expect(texts.map(nameIn)).toEqual(["a-1", "a-1"]);
  expect(["name: a", "---\ndescription: x\n---\nname: b"].map(nameIn)).toEqual([undefined, undefined]);
});

test("only the start of a name after a leading slash asks for completion", () => {
  expect(["/", "/Dat", "/data-a"].map(slashQuery)).toEqual(["", "dat", "data-a"]);
  expect(["", "a /b", "/data now", "/usr/bin", "/a\n"].map(slashQuery)).toEqual(Array(5).fill(undefined));
});

test("a match in the name goes before one in the description", () => {
  const skills = [
    { name: "audit", description: "Checks Data" },
    { name: "big-data", description: "" },
    { name: "data-analysis", description: "" },
    { name: "data", description: "" },
    { name: "slides", description: "Keeps metadata" },
  ];
  expect(search(skills, "data").map(({ name }) => name)).toEqual(["data", "data-analysis", "big-data", "audit"]);
  expect(search(skills, "")).toEqual(skills);
});
