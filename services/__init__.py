"""Each use case is put together here once, for the workspace, the command line and the MCP server."""
