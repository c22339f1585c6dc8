"""Tests that the library leaves its JVM alone, and runs on every supported CPU and platform."""
