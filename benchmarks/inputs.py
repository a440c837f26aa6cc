"""Large inputs, generated on first use and kept between runs."""

import io
import random
import zipfile
from pathlib import Path

from benchmarks.harness import DATA, SHARED
from tree.output import replacing


def course_zip(rows: int) -> Path:
    """The public 2017 course rows, drawn at random with replacement."""
    path = DATA / f"course_{rows}.zip"
    if not path.exists():
        with zipfile.ZipFile(SHARED / "course" / "loans.zip") as source:
            members = [source.read(name).splitlines() for name in source.namelist()]
        lines, chance = [line + b"\n" for member in members for line in member[1:]], random.Random(0)
        with (
            replacing(path) as scratch,
            zipfile.ZipFile(scratch, "w", zipfile.ZIP_DEFLATED) as archive,
            io.BufferedWriter(archive.open("loans.csv", "w", force_zip64=True), 1 << 20) as member,
        ):
            member.write(members[0][0] + b"\n")
            member.writelines(chance.choices(lines, k=rows))
    return path


def browser_file(rows: int, ending: str) -> Path:
    """Synthetic rows in the Data Browser's 99 columns."""
    from tree.sample import write_sample

    path = DATA / f"browser_{rows}{ending}"
    if not path.exists():
        write_sample(path, rows, layout="browser", seed=0, lenders=2000)
    return path
