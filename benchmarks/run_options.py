"""What a user can save on a run of batches by giving something up."""

from benchmarks.run import report


def run() -> None:
    report(1030, "batches", "lean_batches", "large_batches")
