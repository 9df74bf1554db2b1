import {
  BookOpen,
  Bot,
  Brain,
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
import { t } from "@/i18n";

export type Args = Record<string, unknown>;

interface Tool {
  icon: LucideIcon;
  verb: string;
  /** The argument that says what a call is about. */
  subject: string;
  about: string;
}

export const TOOLS: ReadonlyMap<string, Tool> = new Map([
  ["bash", { icon: SquareTerminal, verb: t("Run"), subject: "command", about: t("Runs a command") }],
  ["write_file", { icon: FilePlus, verb: t("Write"), subject: "path", about: t("Creates or overwrites a file") }],
  ["str_replace", { icon: FilePen, verb: t("Edit"), subject: "path", about: t("Changes part of a file") }],
  ["read_file", { icon: FileText, verb: t("Read"), subject: "path", about: t("Reads a file") }],
  ["ls", { icon: Folder, verb: t("List"), subject: "path", about: t("Lists a folder") }],
  ["glob", { icon: FileSearch, verb: t("Find"), subject: "pattern", about: t("Finds files by name") }],
  ["grep", { icon: Search, verb: t("Search for"), subject: "pattern", about: t("Searches inside files") }],
  ["web_search", { icon: Search, verb: t("Search the web for"), subject: "query", about: t("Searches the web") }],
  ["web_fetch", { icon: Globe, verb: t("Read the page"), subject: "url", about: t("Reads a web page or a PDF") }],
  ["activate_skill", { icon: BookOpen, verb: t("Use the skill"), subject: "name", about: t("Loads a skill") }],
  ["find_skills", { icon: BookOpen, verb: t("Search skills for"), subject: "query", about: t("Finds skills") }],
  ["tool_search", { icon: Plug, verb: t("Look for tools:"), subject: "query", about: t("Finds and loads MCP tools") }],
  [
    "present_files",
    { icon: PackageOpen, verb: t("Present"), subject: "filepaths", about: t("Hands files back to you") },
  ],
  ["view_image", { icon: Image, verb: t("Look at"), subject: "image_path", about: t("Looks at a picture") }],
  [
    "search_history",
    {
      icon: History,
      verb: t("Search the conversation for"),
      subject: "query",
      about: t("Searches the thread's earlier steps"),
    },
  ],
  [
    "memory_search",
    {
      icon: Brain,
      verb: t("Search memory for"),
      subject: "query",
      about: t("Searches your other conversations, facts and documents"),
    },
  ],
  ["memory_add", { icon: Brain, verb: t("Remember"), subject: "content", about: t("Saves a fact") }],
  [
    "memory_update",
    { icon: Brain, verb: t("Correct a memory:"), subject: "content", about: t("Rewrites a saved fact") },
  ],
  ["memory_delete", { icon: Brain, verb: t("Forget a fact"), subject: "", about: t("Deletes a saved fact") }],
  [
    "task",
    { icon: Bot, verb: t("Ask"), subject: "subagent_type", about: t("Hands a task to a sub-agent, in Ultra mode") },
  ],
  ["run_tasks", { icon: Network, verb: t("Run tasks"), subject: "", about: t("Runs a graph of tasks, in Ultra mode") }],
  [
    "run_workflow",
    { icon: Workflow, verb: t("Run the workflow"), subject: "workflow", about: t("Runs a saved workflow") },
  ],
  ["write_todos", { icon: ListChecks, verb: t("Plan"), subject: "todos", about: t("Keeps the plan, in Pro mode") }],
  [
    "ask_clarification",
    { icon: MessageCircleQuestion, verb: t("Ask"), subject: "question", about: t("Asks you a question") },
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
  if (name.startsWith("agent_")) return { icon: Bot, label: t("Call"), subject: name.slice("agent_".length) };
  if (!tool) return { icon, label: name || t("Unnamed tool") };
  const todos = name === "write_todos" ? todosIn(args.todos) : [];
  if (todos.length > 0) return { icon, label: `${tool.verb}: ${progressOf(todos)}` };
  if (name === "search_history" && typeof args.message === "number")
    return { icon, label: t("Reread message {{message}}", { message: args.message }) };
  const subjects = stringsOf(args[tool.subject]).map(tool.subject === "filepaths" ? baseName : shortPath);
  return { icon, label: tool.verb, subject: subjects.join(", ").slice(0, 200) };
}
