"""Agents that work for the user: the chat, and what it or an MCP client may change."""
