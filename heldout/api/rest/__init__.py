"""One module for each group of routes under `/api/v1`. Each has a FastAPI `router`."""
