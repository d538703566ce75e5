#!/usr/bin/env bash
# Runs mypy and import-linter. Neither follows the folder mapping in pyproject.toml,
# so they read a copy that is laid out as the package is installed.
set -euo pipefail
root=$(cd "$(dirname "$0")/.." && pwd)
staged="$root/build/source"
rm -rf "$staged"
mkdir -p "$staged"
cp -Rp "$root/heldout" "$staged/"
cp -Rp "$root/assets" "$root/pipelines" "$root/resources" "$staged/heldout/"
cd "$staged"
"$root/.venv/bin/mypy" --config-file "$root/pyproject.toml" --cache-dir "$root/.mypy_cache" heldout
"$root/.venv/bin/lint-imports" --config "$root/pyproject.toml" --no-cache
