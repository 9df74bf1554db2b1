"""From an outline in Markdown to a PowerPoint deck."""
