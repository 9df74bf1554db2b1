/** A message from the server, which puts commands and settings between backticks. */
export function Sentence({ text }: { text: string }) {
  return text.split(/`([^`\n]+)`/).map((part, at) =>
    at % 2 ? (
      <code key={at} className="text-[0.93em]">
        {part}
      </code>
    ) : (
      part
    ),
  );
}
