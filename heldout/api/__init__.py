"""The Python API, the REST API and the MCP server, all over the query layer."""
