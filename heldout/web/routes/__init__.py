"""One module for each group of served pages.

Each has a FastAPI `router`, and may have `nav(server) -> Iterable[tuple[label, link]]`.
"""
