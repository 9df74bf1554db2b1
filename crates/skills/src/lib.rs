//! Skills: SKILL.md, their folders and archives, and which ones suit a task.
