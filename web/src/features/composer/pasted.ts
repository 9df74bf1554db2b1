/** The files that a paste is meant to attach, if it is not meant as text. */
export function pastedFiles({ files, types }: DataTransfer): File[] {
  // Spreadsheets copy a picture of the cells beside their text, and the text is what is meant.
  if (types.includes("text/plain")) return [];
  return [...files].map((file) => {
    // Browsers call every picture from the clipboard "image.png".
    const extension = /^image(\.\w+)$/.exec(file.name)?.[1];
    const time = new Date().toTimeString().slice(0, 8).replaceAll(":", "");
    return extension ? new File([file], `pasted-${time}${extension}`, { type: file.type }) : file;
  });
}
