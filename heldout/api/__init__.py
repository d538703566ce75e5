"""The Python API, and the same queries in pages for the REST API and the MCP server."""
