"""The lenses at hand: the four built in, and a team's own."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path, PurePosixPath

from .errors import LensError
from .lens import Lens
from .lens_file import nearest, parse
from .table import BUILT_IN, signals_of

TEAM_FOLDER = ".blindjury/lenses"


@dataclass(frozen=True, slots=True)
class Registry:
    all: tuple[Lens, ...]

    def get(self, name: str) -> Lens:
        for lens in self.all:
            if lens.name == name.lower():
                return lens
        advice = "give --lens once for each" if "," in name else nearest(name, (lens.name for lens in self.all))
        raise LensError(f"there is no lens {name!r}; {advice}")


def load(team_files: Mapping[str, bytes]) -> Registry:
    """`team_files` holds the files under the team's folder, by their paths in the repository."""
    team: dict[str, Lens] = {}
    for path in lens_paths(team_files):
        lens = parse(path, team_files[path])
        if lens.name in team:
            raise LensError(f"{team[lens.name].path} and {path} are both named {lens.name}; rename one")
        team[lens.name] = _replacement(lens) if lens.name in BUILT_IN else lens
    return Registry(tuple(({lens.name: lens for lens in built_in()} | team).values()))


@cache
def built_in() -> tuple[Lens, ...]:
    files = built_in_files()
    paths = [f"lenses/builtin/{name}.md" for name in BUILT_IN]
    if missing := [path for path in paths if path not in files]:
        raise LensError(f"{missing[0]} is missing from this installation; install blindjury again")
    return tuple(replace(parse(path, files[path]), origin="built-in") for path in paths)


def built_in_files() -> dict[str, bytes]:
    folder = Path(__file__).with_name("builtin")
    return {f"lenses/builtin/{file.name}": file.read_bytes() for file in sorted(folder.glob("*.md"))}


def lens_paths(paths: Iterable[str]) -> list[str]:
    """Those that are lenses: Markdown files, but for READMEs, hidden files and what lies beside a SKILL.md."""
    files = [PurePosixPath(path) for path in sorted(paths)]
    skills = {file.parent for file in files if file.name.lower() == "skill.md"} - {PurePosixPath(TEAM_FOLDER)}
    return [
        str(file)
        for file in files
        if file.suffix.lower() in (".md", ".markdown")
        and file.stem.lower() != "readme"
        and not file.name.startswith(".")
        and (file.name.lower() == "skill.md" or skills.isdisjoint(file.parents))
    ]


def _replacement(lens: Lens) -> Lens:
    """A replaced lens keeps its rows of the table and reads every file, so that no changed line goes unread."""
    signals = tuple(dict.fromkeys((*signals_of(lens.name), *lens.trigger.signals)))
    remarks = ("a lens that replaces a built-in one reads every file, so its scope is not used",) if lens.scope else ()
    return replace(lens, trigger=replace(lens.trigger, signals=signals), scope=(), remarks=lens.remarks + remarks)
