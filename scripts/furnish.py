"""Gives an installation's folder the conda packages that run the built product, in the very builds that it was linked
against. scripts/install runs this with the Python of the environment in which it built."""

import argparse
import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterable
from pathlib import Path
from typing import Any

type Packages = dict[str, dict[str, Any]]

ENVIRONMENT = Path(sys.prefix).resolve()
BINARIES = ("bin/stillpoint", "bin/stillpoint-view", "lib/**/*.so", "python/stillpoint/*.so")
# What no binary names: the Python side, and what the viewer loads once it opens a window.
NOT_LINKED = ("python", "numpy", "pandas", "matplotlib-base", "distributed", "libgl", "xorg-libxcursor")
# These would bring Qt, FFmpeg and headers, 2 GB in all. Only those of their libraries that we load are copied.
TOO_LARGE = {"pcl", "vtk-base"}
# For plugins. The libraries are those that StillpointConfig.cmake looks for.
COMPILER = ("cxx-compiler", "cmake", "ninja", "pcl", "eigen", "fmt", "nlohmann_json", "yaml-cpp")


def packages_in(prefix: Path) -> Packages:
    records = (json.loads(file.read_bytes()) for file in prefix.glob("conda-meta/*.json"))
    return {record["name"]: record for record in records}


def loaded_libraries(build: Path) -> set[Path]:
    """The environment's, relative to it and by the names under which they are loaded."""
    binaries = [file for pattern in BINARIES for file in build.glob(pattern)]
    listing = subprocess.check_output(["ldd", *binaries], text=True)
    found = map(Path, re.findall(r"=> (/.*) \(0x", listing))
    files = {file.parent.resolve() / file.name for file in found}
    return {file.relative_to(ENVIRONMENT) for file in files if file.is_relative_to(ENVIRONMENT)}


def with_dependencies(names: Iterable[str], packages: Packages) -> list[str]:
    """Each comes after those that it needs."""
    ordered: list[str] = []
    seen: set[str] = set()

    def visit(name: str) -> None:
        if name in seen or name.startswith("__"):  # Such a name stands for a part of the system.
            return
        seen.add(name)
        for dependency in packages[name]["depends"]:
            visit(re.split(r"[ <>=!\[]", dependency)[0])
        ordered.append(name)

    for name in names:
        visit(name)
    return ordered


def install(tool: str, prefix: Path, records: list[dict[str, Any]]) -> None:
    """An explicit list needs no solver, and the packages are in the cache already."""
    with tempfile.NamedTemporaryFile("w", suffix=".txt") as listing:
        print(
            "@EXPLICIT", *(f"{record['url']}#{record['md5']}" for record in records), sep="\n", file=listing, flush=True
        )
        verb = "install" if (prefix / "conda-meta").exists() else "create"
        command = [tool, verb, "--yes", "--quiet", "--prefix", str(prefix), "--file", listing.name]
        subprocess.run(command, stdin=subprocess.DEVNULL, stdout=sys.stderr, check=True)


def copy_libraries(libraries: Iterable[Path], record: dict[str, Any], prefix: Path) -> None:
    for library in libraries:
        (prefix / library).unlink(missing_ok=True)  # A program that is running keeps the old one.
        shutil.copy(ENVIRONMENT / library, prefix / library)
    licences = Path(record["extracted_package_dir"], "info/licenses")
    if licences.is_dir():
        shutil.copytree(licences, prefix / "share/doc" / record["name"], dirs_exist_ok=True)


def series_of(record: dict[str, Any]) -> str:
    """The versions that keep a library's interface: "1.15" for 1.15.1."""
    return ".".join(record["version"].split(".")[:2])


def furnish(tool: str, build: Path, prefix: Path, with_compiler: bool) -> None:
    available, present = packages_in(ENVIRONMENT), packages_in(prefix)
    owners = {Path(file): name for name, record in available.items() for file in record["files"]}
    libraries: dict[str, list[Path]] = {}
    for library in sorted(loaded_libraries(build)):
        libraries.setdefault(owners[library], []).append(library)

    pins = {name: series_of(available[name]) for name in [*libraries, "python"]}
    for name in sorted(pins.keys() & present.keys()):
        if series_of(present[name]) != pins[name]:
            sys.exit(
                f"stillpoint: {prefix} has {name} {present[name]['version']}, and this build needs {pins[name]}. "
                "Remove the folder, or name a new one."
            )

    wanted = with_dependencies(
        [*NOT_LINKED, *sorted(libraries.keys() - TOO_LARGE), *(COMPILER if with_compiler else ())], available
    )
    missing = [name for name in wanted if name not in present]
    for name in TOO_LARGE.intersection(missing):
        for copied in libraries[name]:
            (prefix / copied).unlink(missing_ok=True)
    if missing:
        install(tool, prefix, [available[name] for name in missing])
    for name in TOO_LARGE.difference(wanted, present):
        copy_libraries(libraries[name], available[name], prefix)

    # So that adding Jupyter, say, does not swap a library under the program. The user's own pins stay.
    pinned = prefix / "conda-meta/pinned"
    theirs = (
        [line for line in pinned.read_text().splitlines() if line.partition(" ")[0] not in pins]
        if pinned.exists()
        else []
    )
    pinned.write_text("\n".join([*theirs, *(f"{name} {series}.*" for name, series in pins.items())]) + "\n")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tool", help="micromamba, mamba or conda")
    parser.add_argument("build", type=Path)
    parser.add_argument("prefix", type=Path)
    parser.add_argument("--with-compiler", action="store_true")
    try:
        furnish(**vars(parser.parse_args()))
    except subprocess.CalledProcessError as error:
        sys.exit(f"stillpoint: {os.path.basename(error.cmd[0])} failed with status {error.returncode}")
