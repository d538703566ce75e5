"""The only code that touches Delta files."""

from collections import defaultdict
from collections.abc import Collection, Mapping
from datetime import date

import polars as pl
from deltalake import CommitProperties, DeltaTable, Transaction, write_deltalake
from deltalake.exceptions import DeltaError, TableNotFoundError

from heldout.errors import StoreDamagedError
from heldout.storage.schema import Table

# By default Delta forgets versions older than a month, and publications pin versions for years.
_KEEP_HISTORY = {
    "delta.enableExpiredLogCleanup": "false",
    "delta.logRetentionDuration": "interval 36500 days",
    "delta.deletedFileRetentionDuration": "interval 36500 days",
}
_LAST_BATCH = "heldout.batch"


class DeltaTables:
    def __init__(self, root: str, storage_options: Mapping[str, str] | None = None) -> None:
        self.root = root.rstrip("/")
        self.storage_options = dict(storage_options) if storage_options else None

    def uri(self, table: Table) -> str:
        return f"{self.root}/{table.name}"

    def open(self, table: Table, version: int | None = None) -> DeltaTable | None:
        """The table at `version`, or at its latest. None if it was never written."""
        try:
            opened = DeltaTable(self.uri(table), version=version, storage_options=self.storage_options)
        except (DeltaError, OSError) as error:
            if version is None and isinstance(error, TableNotFoundError):
                return None
            raise damaged(table, version, error) from error
        if version is not None and opened.version() != version:
            raise damaged(table, version, "that version is not in the log")
        return opened

    def scan(self, table: Table, opened: DeltaTable | None, **partitions: Collection[str]) -> pl.LazyFrame:
        """Every stored row, or those of some partitions. Columns added since a file was written are null."""
        # Naming the files spares the import of PyArrow that `scan_delta` costs a read-only command.
        depth = len(table.partition_columns)
        by_folders: dict[tuple[str, ...], list[str]] = defaultdict(list)
        for file in opened.file_uris() if opened else []:
            by_folders[tuple(file.split("/")[-1 - depth : -1])].append(file)
        wanted = {name: set(values) for name, values in partitions.items()}
        parts = []
        for folders, files in sorted(by_folders.items()):
            values = dict(folder.split("=", 1) for folder in folders)
            if all(values[name] in allowed for name, allowed in wanted.items()):
                constants = [_constant(table, name, value) for name, value in values.items()]
                parts.append(self.scan_files(table, files).with_columns(constants))
        return pl.concat(parts) if parts else table.empty().lazy()

    def last_batch_written(self, table: Table) -> int:
        """The highest batch number in the table, even if that batch never reached the ledger."""
        opened = self.open(table)
        return (opened.transaction_version(_LAST_BATCH) or 0) if opened else 0

    def append(self, table: Table, frame: pl.DataFrame, batch: int | None = None) -> int:
        """Commits the rows and returns the new version. The caller holds the lock that covers them."""
        marker = None if batch is None else CommitProperties(app_transactions=[Transaction(_LAST_BATCH, batch)])
        opened = self.open(table) or self._create(table)
        write_deltalake(opened, frame, mode="append", schema_mode="merge", commit_properties=marker)
        return opened.version()

    def _create(self, table: Table) -> DeltaTable:
        append_only = {} if table.kind == "derived" else {"delta.appendOnly": "true"}
        write_deltalake(
            self.uri(table),
            table.empty(),
            mode="ignore",
            name=table.name,
            description=table.description,
            partition_by=list(table.partition_columns),
            configuration=_KEEP_HISTORY | append_only,
            storage_options=self.storage_options,
        )
        return DeltaTable(self.uri(table), storage_options=self.storage_options)

    def scan_files(self, table: Table, files: Collection[str]) -> pl.LazyFrame:
        if not files:
            return table.empty().lazy()
        return pl.scan_parquet(
            sorted(files),
            schema=table.schema,
            hive_partitioning=False,
            glob=False,
            missing_columns="insert",
            extra_columns="ignore",
            storage_options=self.storage_options,
        )


def _constant(table: Table, name: str, value: str) -> pl.Expr:
    return pl.lit(date.fromisoformat(value) if table.schema[name] == pl.Date else value).alias(name)


def damaged(table: Table, version: int | None, cause: object) -> StoreDamagedError:
    at = "its latest version" if version is None else f"version {version}"
    return StoreDamagedError(
        f"Table {table.name} cannot be read at {at}: {str(cause).splitlines()[0]}. Restore it from a backup."
    )
