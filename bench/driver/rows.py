"""The rows of the table."""

from dataclasses import dataclass, replace
from enum import Enum
from pathlib import Path

from . import BENCH


class Group(Enum):
    CORE = "Core workloads"
    TRACES = "Recorded programs"
    FEATURES = "Other calls and shapes"
    BUILDS = "Other builds"
    FOOTPRINT = "Resident memory"


class Build(Enum):
    DEFAULT = "default"
    STATIC = "static"
    CLANG = "clang"


@dataclass(frozen=True)
class Row:
    base: str  # the name without the build
    group: Group
    unit: str
    build: Build = Build.DEFAULT
    trace: Path | None = None

    @property
    def name(self) -> str:
        return self.base if self.build is Build.DEFAULT else f"{self.base}/{self.build.value}"

    @property
    def is_timed(self) -> bool:
        return self.group is not Group.FOOTPRINT


def rows_of(group: Group, names_by_unit: dict[str, str]) -> list[Row]:
    return [
        Row(name, group, unit) for unit, names in names_by_unit.items() for name in names.split()
    ]


CORE = rows_of(
    Group.CORE,
    {
        "ns/pool": "churn",
        "ns/connection": "connection crowd shared handoff",
        "ns/allocation": "alloc buffers grow regrow",
        "ns/cleanup": "cancels",
        "ns/string": "strings format",
    },
)
TRACES = [
    Row(path.stem, Group.TRACES, "ns/call", trace=path)
    for path in sorted((BENCH / "traces").glob("*.xz"))
]
FEATURES = rows_of(
    Group.FEATURES,
    {
        "ns/connection": (
            "one-allocator own-allocator shared-allocator max-free-0 limited threads-64"
        ),
        "ns/allocation": "calloc aligned realloc append nodes",
        "ns/string": "strcat",
        "ns/pool": "tagged wide deep",
        "ns": "create-p99.9 destroy-p99.9",
    },
)
BUILDS = [
    replace(row, group=Group.BUILDS, build=build)
    for build in (Build.STATIC, Build.CLANG)
    for row in CORE
    if row.base in ("churn", "connection", "alloc")
]
FOOTPRINT = rows_of(
    Group.FOOTPRINT,
    {"bytes/pool": "mem-tiny mem-idle mem-request", "bytes": "mem-burst mem-survivors"},
)
ROWS = CORE + TRACES + FEATURES + BUILDS + FOOTPRINT
