# Where things are. Nothing in this file can change a score; methodologies/ decides those.

# The folder of the Delta tables and the media, relative to this file.
store: .heldout

# `copy` keeps media in the store. `link` points at your files, which must then stay where they are.
media: copy

# When `heldout dagster` publishes each day: a cron line, in UTC.
schedule: "0 2 * * *"
