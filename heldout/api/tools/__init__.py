"""One module for each group of MCP tools.

Each has `tools(reader: Reader) -> Iterable[Callable]`: typed functions that only read, described by their docstrings.
"""
