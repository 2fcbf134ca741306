"""The scored variants that a work folder holds, under any settings."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from models.evaluation.records import METHOD_NAMES, headline_method
from models.records import Provenance
from storage.core.provenance import stored_files
from storage.results.published import read_published
from storage.results.scores import read_summary


@dataclass(frozen=True)
class Variant:
    path: Path
    stage: str
    summary: dict[str, Any]
    settings: dict[str, Any]  # in a file of the first release, mixed with whatever else decided it
    is_current: bool  # whether it is the one at the work folder's top

    @property
    def method(self) -> str:
        return METHOD_NAMES[headline_method(self.summary["methods"])]

    @property
    def score(self) -> dict[str, Any]:
        return self.summary["methods"][headline_method(self.summary["methods"])]


def scored_variants(workdir: Path) -> list[Variant]:
    """The current one, and then the others from the oldest. A cross-validation is one, and its folds none."""
    stored = sorted(stored_files(workdir), key=lambda pair: pair[0].stat().st_mtime_ns)
    by_fingerprint = {provenance.fingerprint: provenance for _, provenance in stored}
    current = read_published(workdir).origin(workdir / "scores.json") or []
    found = [
        Variant(
            path,
            provenance.stage,
            summary,
            summary.get("settings") or _settings_behind(provenance, by_fingerprint),
            provenance.fingerprint in current,
        )
        for path, provenance in stored
        if provenance.kind in ("scores", "cross_validation")
        if (summary := read_summary(path))["n"] and not summary["split"].get("fold")
    ]
    return sorted(found, key=lambda each: not each.is_current)


def _settings_behind(provenance: Provenance, by_fingerprint: Mapping[str, Provenance]) -> dict[str, Any]:
    """The first release's scores do not list their settings, but each file behind them has its own."""
    settings: dict[str, Any] = {}
    behind, seen = [provenance], set()
    for each in behind:
        settings = each.settings | settings
        new = [name for name in each.inputs if name in by_fingerprint and name not in seen]
        seen.update(new)
        behind += [by_fingerprint[name] for name in new]
    return settings
