//! Turns documents and web pages into Markdown.
