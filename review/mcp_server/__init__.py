"""Serving coding agents: the MCP server, and SKILL.md, which tells an agent when to call it."""
