"""What assets are handed: the project and the partitions."""
