"""Seeded random tables, ways to write them as Parquet, and queries over them."""
