"""Choosing the seeds of a seeded test."""

import os

import pytest


def parse_seeds(text: str) -> list[int]:
    """Numbers and inclusive ranges, such as `17,300-399`."""
    bounds = (part.partition("-") for part in text.split(","))
    return [seed for first, _, last in bounds for seed in range(int(first), int(last or first) + 1)]


def chosen_seeds() -> list[int]:
    """The seeds in FIRESTEEL_SEEDS, if it is set."""
    text = os.environ.get("FIRESTEEL_SEEDS")
    return parse_seeds(text) if text else []


def seeds(quick: int, full: int) -> list[object]:
    """A test's parameters: the chosen seeds, or else the first `full`, of which all but `quick` are slow."""
    slow = (pytest.param(seed, marks=pytest.mark.full) for seed in range(quick, full))
    return [*chosen_seeds()] or [*range(quick), *slow]
