import { Upload } from "lucide-react";
import { useRef } from "react";
import { Button } from "./Button";

interface Props {
  label: string;
  accept?: string;
  multiple?: boolean;
  busy: boolean;
  onChoose: (files: File[]) => void;
}

export function FileButton({ label, busy, onChoose, ...input }: Props) {
  const chooser = useRef<HTMLInputElement>(null);
  return (
    <>
      <Button icon={Upload} busy={busy} onClick={() => chooser.current?.click()}>
        {label}
      </Button>
      <input
        ref={chooser}
        type="file"
        hidden
        {...input}
        onChange={({ target }) => {
          onChoose([...(target.files ?? [])]);
          target.value = "";
        }}
      />
    </>
  );
}
