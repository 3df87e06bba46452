"""The rows of the table."""

from dataclasses import dataclass, replace
from enum import Enum
from pathlib import Path

from . import BENCH


class Group(Enum):
    CORE = "Core workloads"
    TRACES = "Recorded programs"
    FEATURES = "Other calls and shapes"
    OBJECTS = "Objects"
    SERVER = "A server of 200 threads"
    BYSTANDER = "A bystander's longest request"
    BUILDS = "Other builds"
    FOOTPRINT = "Resident memory"


# The peers that always run on a group's rows, and have columns of their own.
RIVALS = {
    Group.OBJECTS: ("glibc", "tcmalloc", "mimalloc", "mimalloc-heap", "talloc/0"),
    Group.SERVER: ("glibc", "tcmalloc"),
    Group.BYSTANDER: ("glibc", "tcmalloc"),
}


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
        return not self.unit.startswith("bytes")

    @property
    def is_in_mean(self) -> bool:
        """A longest wait can differ a thousandfold, and would swamp the other rows."""
        return self.is_timed and self.group is not Group.BYSTANDER

    @property
    def rivals(self) -> tuple[str, ...]:
        return RIVALS.get(self.group, ())

    @property
    def has_only_rivals(self) -> bool:
        """Whether, APR apart, no other peer takes part."""
        return self.group in (Group.OBJECTS, Group.BYSTANDER)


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
        "ns/pool": "churn-sites churn-parents tagged wide deep",
        "ns/request": "interleaved",
        "ns": "create-p99.9 destroy-p99.9",
    },
)
OBJECTS = rows_of(Group.OBJECTS, {"ns/change": "objects objects-realloc objects-large"})
SERVER = rows_of(Group.SERVER, {"ns/request": "server-cpu", "bytes": "server-memory"})
BYSTANDER = rows_of(Group.BYSTANDER, {"µs": "beside-scrape beside-dump beside-trim beside-destroy"})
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
ROWS = CORE + TRACES + FEATURES + OBJECTS + SERVER + BYSTANDER + BUILDS + FOOTPRINT
