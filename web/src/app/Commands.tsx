import { useNavigate } from "@tanstack/react-router";
import { lazy, useEffect, useState } from "react";
import { Fallback } from "@/ui/Fallback";
import { onShortcut, useAction } from "./actions";

const Palette = lazy(() => import("./Palette"));
const Shortcuts = lazy(() => import("./Shortcuts"));

/** Listens for shortcuts on every page, and shows the two dialogs that they open. */
export function Commands() {
  const navigate = useNavigate();
  const [shown, setShown] = useState<"palette" | "shortcuts">();
  const close = () => setShown(undefined);
  useAction("palette", () => setShown(shown === "palette" ? undefined : "palette"));
  useAction("shortcuts", () => setShown(shown === "shortcuts" ? undefined : "shortcuts"));
  useAction("newThread", () => void navigate({ to: "/" }));
  useEffect(() => {
    window.addEventListener("keydown", onShortcut);
    return () => window.removeEventListener("keydown", onShortcut);
  }, []);
  return (
    <Fallback plain={null}>
      {shown === "palette" && <Palette onClose={close} />}
      {shown === "shortcuts" && <Shortcuts onClose={close} />}
    </Fallback>
  );
}
