"""Publications are partitioned by day and by methodology version."""

from datetime import date

import dagster as dg

METHODOLOGIES = dg.DynamicPartitionsDefinition(name="methodology")


def day_and_methodology(first_day: date) -> dg.MultiPartitionsDefinition:
    # The offset makes today a partition while it lasts.
    days = dg.DailyPartitionsDefinition(start_date=first_day.isoformat(), end_offset=1)
    return dg.MultiPartitionsDefinition({"day": days, "methodology": METHODOLOGIES})


def partition_key(day: date, methodology: str) -> dg.MultiPartitionKey:
    return dg.MultiPartitionKey({"day": day.isoformat(), "methodology": methodology})
