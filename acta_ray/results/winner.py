"""The winner's source: the kernel after the lines that its parameters add."""

from pathlib import Path

from acta_ray.results.freeze import DESCRIPTION, KERNEL_FOLDER, thaw_kernel
from acta_ray.results.standings import Standings
from acta_ray.spec.planner import plan

WINNER = "winner.cu"
_UNIT_MACRO = "ACTA_UNIT"


def winner_source(folder: Path, standings: Standings) -> str | None:
    """None without a winner, and for a replay, which has no source."""
    frozen, best, gpu = folder / KERNEL_FOLDER, standings.best, standings.gpu
    if not (best and gpu and (frozen / DESCRIPTION).is_file()):
        return None
    kernel = thaw_kernel(frozen)
    planned = plan(kernel, best.params, gpu)
    units = planned.units
    own = [path for path in kernel.files.folders if path.is_relative_to(frozen.resolve())]
    folders = [f"-I{KERNEL_FOLDER}/{path.relative_to(frozen.resolve())}" for path in own]
    notes = [
        f"The winner of {kernel.name} {planned.problem.label()}: {best.params.label()}",
        f"{best.score_ms:.4g} ms {standings.header.timing}, {gpu.name}.",
        f"Flags: {' '.join([f'-arch={gpu.architecture}', *kernel.flags, *folders])}, "
        "and acta's kernels/include.",
    ]
    for launch, after in zip(planned.launches, (*planned.launches[1:], None), strict=True):
        if launch.index:
            if not (after and after.index):
                notes.append(f"That repeats, with launch_index from 0 to {launch.index}.")
            continue
        which = f", from -D{_UNIT_MACRO}={units.index(launch.unit)}" if units[1:] else ""
        notes.append(
            f"Launch {launch.function}({', '.join(arg.name for arg in launch.args)}): grid "
            f"{launch.grid}, block {launch.block}, {launch.shared_bytes} shared bytes{which}."
        )
    preludes = [
        f"#if {_UNIT_MACRO} == {number}\n{unit.prelude}#endif\n" if units[1:] else unit.prelude
        for number, unit in enumerate(units)
    ]
    comment = "".join(f"// {' '.join(note.split()).rstrip(chr(92))}\n" for note in notes)
    source = kernel.files.contents[kernel.source].decode("utf-8-sig", errors="replace")
    return f"{comment}\n{''.join(preludes)}\n{source}"
