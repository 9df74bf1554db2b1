import { useCallback, useState } from "react";
import { FileIcon } from "@/features/files/FileIcon";

/** A picture in small, or the icon of any other file. */
export function Thumbnail({ file }: { file: File }) {
  const [broken, setBroken] = useState<File>();
  const show = useCallback(
    (image: HTMLImageElement) => {
      const url = URL.createObjectURL(file);
      image.src = url;
      return () => URL.revokeObjectURL(url);
    },
    [file],
  );
  // An SVG at a blob's address would have this page's origin if it were opened in a tab of its own.
  if (!/^image\/(?!svg)/.test(file.type) || broken === file) return <FileIcon path={file.name} />;
  return (
    <img ref={show} alt="" className="my-1 -ml-1.5 size-12 rounded-md object-cover" onError={() => setBroken(file)} />
  );
}
