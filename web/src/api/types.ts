import type { components } from "./schema";

export type Schemas = components["schemas"];

export type Message = Schemas["Message"];
export type HumanMessage = Extract<Message, { type: "human" }>;
export type AiMessage = Extract<Message, { type: "ai" }>;
export type ToolMessage = Extract<Message, { type: "tool" }>;
export type Values = Schemas["Values"];
export type Run = Schemas["Run"];
export type UploadedFile = Schemas["UploadedFile"];
export type Decision = Schemas["Decision"];
