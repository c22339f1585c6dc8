"""Benchmarks of Firesteel against stock Spark. Run them with scripts/bench."""
