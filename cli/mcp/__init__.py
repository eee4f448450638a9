"""The MCP server gives coding agents the history."""
