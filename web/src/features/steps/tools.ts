import {
  BookOpen,
  Bot,
  FilePen,
  FilePlus,
  FileSearch,
  FileText,
  Folder,
  Globe,
  History,
  Image,
  ListChecks,
  MessageCircleQuestion,
  Network,
  PackageOpen,
  Plug,
  Search,
  SquareTerminal,
  Workflow,
  Wrench,
  type LucideIcon,
} from "lucide-react";
import { baseName, shortPath } from "@/features/files/names";
import { mcpToolOf } from "@/features/mcp/alias";
import { progressOf, todosIn } from "@/features/plan/todos";

export type Args = Record<string, unknown>;

interface Tool {
  icon: LucideIcon;
  verb: string;
  /** The argument that says what a call is about. */
  subject: string;
  about: string;
}

export const TOOLS: ReadonlyMap<string, Tool> = new Map([
  ["bash", { icon: SquareTerminal, verb: "Run", subject: "command", about: "Runs a command" }],
  ["write_file", { icon: FilePlus, verb: "Write", subject: "path", about: "Creates or overwrites a file" }],
  ["str_replace", { icon: FilePen, verb: "Edit", subject: "path", about: "Changes part of a file" }],
  ["read_file", { icon: FileText, verb: "Read", subject: "path", about: "Reads a file" }],
  ["ls", { icon: Folder, verb: "List", subject: "path", about: "Lists a folder" }],
  ["glob", { icon: FileSearch, verb: "Find", subject: "pattern", about: "Finds files by name" }],
  ["grep", { icon: Search, verb: "Search for", subject: "pattern", about: "Searches inside files" }],
  ["web_search", { icon: Search, verb: "Search the web for", subject: "query", about: "Searches the web" }],
  ["web_fetch", { icon: Globe, verb: "Read the page", subject: "url", about: "Reads a web page or a PDF" }],
  ["activate_skill", { icon: BookOpen, verb: "Use the skill", subject: "name", about: "Loads a skill" }],
  ["find_skills", { icon: BookOpen, verb: "Search skills for", subject: "query", about: "Finds skills" }],
  ["tool_search", { icon: Plug, verb: "Look for tools:", subject: "query", about: "Finds and loads MCP tools" }],
  ["present_files", { icon: PackageOpen, verb: "Present", subject: "filepaths", about: "Hands files back to you" }],
  ["view_image", { icon: Image, verb: "Look at", subject: "image_path", about: "Looks at a picture" }],
  [
    "search_history",
    {
      icon: History,
      verb: "Search the conversation for",
      subject: "query",
      about: "Searches the thread's earlier steps",
    },
  ],
  ["task", { icon: Bot, verb: "Ask", subject: "subagent_type", about: "Hands a task to a sub-agent, in Ultra mode" }],
  ["run_tasks", { icon: Network, verb: "Run tasks", subject: "", about: "Runs a graph of tasks, in Ultra mode" }],
  ["run_workflow", { icon: Workflow, verb: "Run the workflow", subject: "workflow", about: "Runs a saved workflow" }],
  ["write_todos", { icon: ListChecks, verb: "Plan", subject: "todos", about: "Keeps the plan, in Pro mode" }],
  [
    "ask_clarification",
    { icon: MessageCircleQuestion, verb: "Ask", subject: "question", about: "Asks you a question" },
  ],
]);

export const stringsOf = (value: unknown) => [value].flat().filter((item) => typeof item === "string");

/** A call in one line: the model's own label if it gave one, else the tool and what it works on. */
export function describe(
  name: string,
  args: Args,
  artifact?: unknown,
): { icon: LucideIcon; label: string; subject?: string } {
  const mcp = mcpToolOf(name, artifact);
  if (mcp) return { icon: Plug, label: mcp.server, subject: mcp.tool };
  const tool = TOOLS.get(name);
  const icon = tool?.icon ?? Wrench;
  if (typeof args.description === "string" && args.description.trim()) return { icon, label: args.description };
  if (name.startsWith("agent_")) return { icon: Bot, label: "Call", subject: name.slice("agent_".length) };
  if (!tool) return { icon, label: name || "Unnamed tool" };
  const todos = name === "write_todos" ? todosIn(args.todos) : [];
  if (todos.length > 0) return { icon, label: `${tool.verb}: ${progressOf(todos)}` };
  if (name === "search_history" && typeof args.message === "number")
    return { icon, label: `Reread message ${args.message}` };
  const subjects = stringsOf(args[tool.subject]).map(tool.subject === "filepaths" ? baseName : shortPath);
  return { icon, label: tool.verb, subject: subjects.join(", ").slice(0, 200) };
}
