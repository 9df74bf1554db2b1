"""One Markdown text, set as DOCX and as PDF."""
