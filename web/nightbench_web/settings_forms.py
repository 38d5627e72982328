"""A project's settings as forms. The fields come from `ProjectSettings`, so a new setting has one by itself."""

import hashlib
from dataclasses import dataclass, replace
from typing import Any

import orjson

from nightbench_schemas.settings import ProjectSettings
from nightbench_service.errors import ConflictError
from nightbench_web.form_schema import Field, as_values, field_of
from nightbench_web.forms import Form
from nightbench_web.wording import sentence_case

_LABELS = {
    "repository_url": "Repository URL",
    "keep_pull_request_days": "Days to keep pull requests' runs",
    "min_change": "Smallest change, as a fraction",
    "sigmas": "Standard deviations",
    "bandwidth_tbs": "Memory bandwidth, in TB/s",
    "tflops": "Peak TFLOP/s",
    "cache_bytes": "Cache size, in bytes",
    "budget_minutes": "Budget, in minutes",
    "job_hours": "Hours for an attempt",
    "queue_hours": "Hours in the queue",
    "cron": "Cron expression",
    "timezone": "Time zone",
    "queue": "Queue jobs",
    "within_hours": "Hours to report in",
    "last": "Last release",
    "comment": "Comment on pull requests",
    "status": "Set commit statuses",
    "details": "Show results on GitHub",
    "github": "GitHub",
}
# What one entry of a list or a mapping is called, and what its key is.
_ENTRIES = {
    "rules": ("rule", ""),
    "metrics": ("metric", "Name"),
    "ceilings": ("testbed's ceilings", "Testbed"),
    "tflops": ("peak", "Roof key"),
    "schedules": ("schedule", "Name"),
    "matrix": ("row", ""),
    "expected_skips": ("skip", ""),
}


def label_of(key: str) -> str:
    return _LABELS.get(key) or sentence_case(key)


def entry_words(key: str) -> tuple[str, str]:
    return _ENTRIES.get(key, ("entry", "Name"))


@dataclass(frozen=True)
class Part:
    """The settings that one form shows and replaces."""

    shape: Field

    def values(self, settings: ProjectSettings) -> dict[str, list[str]]:
        """A setting that was never set is blank, so that it goes on following its default."""
        return as_values(self.shape, _as_set(settings))

    def version(self, settings: ProjectSettings) -> str:
        return hashlib.sha256(orjson.dumps(self.values(settings))).hexdigest()[:16]

    def patch(self, form: Form, settings: ProjectSettings) -> dict[str, Any]:
        """The JSON merge patch that turns these settings into what the form says."""
        wanted = form.read(ProjectSettings, shape=self.shape)
        if form.text("_version") != self.version(settings):
            raise ConflictError(
                "somebody has changed these settings since this page was loaded. Saving again replaces what they set"
            )
        patch: dict[str, Any] = _patch(self.shape, _as_set(settings), _as_set(wanted))
        return patch


def _as_set(settings: ProjectSettings) -> dict[str, Any]:
    return settings.model_dump(mode="json", exclude_unset=True)


def _patch(shape: Field, old: Any, new: Any) -> Any:
    if shape.kind == "object":
        return {key: _patch(one, (old or {}).get(key), (new or {}).get(key)) for key, one in shape.members.items()}
    if shape.kind == "mapping" and shape.item and new:
        old = old or {}
        return dict.fromkeys(old) | {key: _patch(shape.item, old.get(key), value) for key, value in new.items()}
    return new


def _holding(**members: Field) -> Field:
    return Field("object", members=members)


_TOP = dict(field_of(ProjectSettings).members)
_FLEET = dict(_TOP["fleet"].members)
SCHEDULES = Part(_holding(fleet=_holding(schedules=_FLEET.pop("schedules"))))
_TOP["fleet"] = replace(_TOP["fleet"], members=_FLEET)
PARTS = {
    "general": Part(_holding(**{key: one for key, one in _TOP.items() if one.kind != "object"})),
    **{key: Part(_holding(**{key: one})) for key, one in _TOP.items() if one.kind == "object"},
}
