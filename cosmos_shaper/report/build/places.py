"""Findings as a CI host needs them: each with a place in the repository, and an identity that outlasts a commit."""

import os
import re
from collections import Counter
from collections.abc import Iterator
from hashlib import sha256
from pathlib import Path
from typing import NamedTuple

from cosmos_shaper.analysis.result import Result
from cosmos_shaper.model.finding import Finding


class Placed(NamedTuple):
    finding: Finding
    file: str
    line: int
    fingerprint: str


def placed_findings(result: Result) -> Iterator[Placed]:
    """Hosts drop a finding without a place, so one about the whole DAG stands on the input."""
    seen: Counter[tuple[str, ...]] = Counter()
    for finding in result.findings:
        subject = (finding.code, *_subject(finding))
        seen[subject] += 1  # and they show only the first with a fingerprint
        fingerprint = digest(*subject, *([str(seen[subject])] if seen[subject] > 1 else []))
        file = Path(os.path.relpath(finding.file or result.source)).as_posix()
        yield Placed(finding, file, finding.line or 1, fingerprint)


def digest(*words: str) -> str:
    return sha256("\0".join(words).encode(errors="backslashreplace")).hexdigest()[:32]


def _subject(finding: Finding) -> tuple[str, ...]:
    """Never a figure, which would change with every new model."""
    return finding.nodes[:2] or finding.groups or (re.split(r"(?:^|\s)\d", finding.problem)[0],)
