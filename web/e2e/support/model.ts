// An OpenAI-compatible model whose every chunk is written by the test, so that races are deterministic.
import { createServer, type ServerResponse } from "node:http";
import { json } from "node:stream/consumers";
import { expect } from "vitest";
import { listen } from "./listen";

export const MODEL_KEY = "key-of-the-scripted-model";

interface ChatRequest {
  model: string;
  messages: { role: string; content: string | null }[];
  tools?: { function: { name: string } }[];
}

let callsMade = 0;

/** One request to the model, waiting for the test to answer it. */
export class Turn {
  private calls = 0;

  constructor(
    readonly request: ChatRequest,
    private readonly response: ServerResponse,
  ) {}

  /** What the model has been told in this role, as one text. */
  heard(role: "user" | "tool" | "assistant"): string {
    return this.request.messages.flatMap((message) => (message.role === role ? message.content : [])).join("\n");
  }

  think = (reasoning_content: string) => this.send({ reasoning_content });

  say = (content: string) => this.send({ content });

  call(name: string, args: object) {
    const call = { name, arguments: JSON.stringify(args) };
    return this.send({ tool_calls: [{ index: this.calls++, id: `call_${callsMade++}`, function: call }] });
  }

  bash = (command: string, description?: string) => this.call("bash", { command, description });

  end() {
    this.send({}, this.calls > 0 ? "tool_calls" : "stop");
    this.response.end("data: [DONE]\n\n");
  }

  refuse(status: number, message: string) {
    this.response.writeHead(status, { "Content-Type": "application/json" }).end(JSON.stringify({ error: { message } }));
  }

  /** Breaks the connection in the middle of the reply. */
  drop = () => void this.response.destroy();

  private send(delta: object, finish_reason: string | null = null) {
    if (!this.response.headersSent) this.response.writeHead(200, { "Content-Type": "text/event-stream" });
    this.response.write(`data: ${JSON.stringify({ choices: [{ index: 0, delta, finish_reason }] })}\n\n`);
    return this;
  }
}

export async function startModel() {
  const waiting: Turn[] = [];
  const server = createServer((request, response) => {
    void json(request).then((body) => {
      const turn = new Turn(body as ChatRequest, response);
      if (request.headers.authorization !== `Bearer ${MODEL_KEY}`) turn.refuse(401, "Incorrect API key provided.");
      // The settings page's test, as opposed to a run.
      else if (!turn.request.tools?.some((tool) => tool.function.name === "bash")) turn.say("Ready.").end();
      else waiting.push(turn);
    });
  });
  const url = `${await listen(server)}/v1`;

  /** The next request. */
  async function asked(): Promise<Turn> {
    await expect.poll(() => waiting.length, { message: "The model was not asked" }).toBeGreaterThan(0);
    return waiting.shift()!;
  }

  /** Answers the next request with a final text, and returns it. */
  async function answer(text: string): Promise<Turn> {
    const turn = await asked();
    turn.say(text).end();
    return turn;
  }

  return { url, asked, answer };
}

export type Model = Awaited<ReturnType<typeof startModel>>;
