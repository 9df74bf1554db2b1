// An OpenAI-compatible model whose every chunk is written by the test, so that races are deterministic.
import { createServer, type ServerResponse } from "node:http";
import { json } from "node:stream/consumers";
import { expect } from "vitest";
import { listen } from "./listen";

export const MODEL_KEY = "key-of-the-scripted-model";

interface ChatRequest {
  model: string;
  messages: { role: string; content: string | null }[];
  reasoning_effort?: string;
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

  /** Without `used`, the server has to estimate the tokens. */
  end(used?: { input: number; cached: number; output: number }) {
    this.send({}, this.calls > 0 ? "tool_calls" : "stop");
    if (used) {
      const prompt_tokens_details = { cached_tokens: used.cached };
      const usage = { prompt_tokens: used.input, completion_tokens: used.output, prompt_tokens_details };
      this.response.write(`data: ${JSON.stringify({ choices: [], usage })}\n\n`);
    }
    this.response.end("data: [DONE]\n\n");
  }

  refuse(status: number, message: string, headers: Record<string, string> = {}) {
    this.response.writeHead(status, { "Content-Type": "application/json", ...headers });
    this.response.end(JSON.stringify({ error: { message } }));
  }

  /** Breaks the connection in the middle of the reply. */
  drop = () => void this.response.destroy();

  private send(delta: object, finish_reason: string | null = null) {
    if (!this.response.headersSent) this.response.writeHead(200, { "Content-Type": "text/event-stream" });
    this.response.write(`data: ${JSON.stringify({ choices: [{ index: 0, delta, finish_reason }] })}\n\n`);
    return this;
  }
}

export async function startModel(host?: string) {
  const waiting: Turn[] = [];
  let aside = (turn: Turn) => turn.say("Ready.").end();
  let extraction = (turn: Turn) => turn.say("{}").end();
  const server = createServer((request, response) => {
    void json(request).then((body) => {
      const turn = new Turn(body as ChatRequest, response);
      if (request.headers.authorization !== `Bearer ${MODEL_KEY}`) turn.refuse(401, "Incorrect API key provided.");
      else if (!turn.request.tools && turn.request.messages[0]?.content?.includes("lasting facts")) extraction(turn);
      else if (!turn.request.tools?.some((tool) => tool.function.name === "bash")) aside(turn);
      else waiting.push(turn);
    });
  });
  const url = `${await listen(server, host)}/v1`;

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

  /** Takes over the requests that are no step of a run: titles, summaries, suggestions and the settings page's test. */
  const onAside = (handler: typeof aside) => void (aside = handler);

  /** Takes over the requests that draw facts from what was said, which come at no set time. */
  const onExtraction = (handler: typeof extraction) => void (extraction = handler);

  return { url, asked, answer, onAside, onExtraction };
}

export type Model = Awaited<ReturnType<typeof startModel>>;
