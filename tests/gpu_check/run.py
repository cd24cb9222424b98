"""`make gpu-check`: each primitive alone, every kernel, then the failure scenarios, in one table.

It needs no network and no pytest, goes on past failures, and ends within eight minutes.
"""

import argparse
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime
from functools import partial
from pathlib import Path

from acta_ray.cluster.hygiene import usable_cpus
from acta_ray.devices.driver import probe
from acta_ray.results.terminal import console, plain_table, print_table
from acta_ray.settings.subject import choices
from tests.gpu_check import scenarios
from tests.gpu_check.kernels import check_kernel

ROOT = Path(__file__).parents[2]
KERNELS_END_S = 300
ALL_END_S = 460
MAX_LANES = 4


def kernel_checks():
    for path in sorted((ROOT / "tests/gpu_check/primitives").glob("*.yaml")):
        yield f"primitive/{path.stem}", partial(check_kernel, path)
    for name in choices("kernel"):
        yield f"kernel/{name}", partial(check_kernel, name)
    for path in sorted((*ROOT.glob("examples/*/*.yaml"), *ROOT.glob("examples/*/*.json"))):
        yield f"example/{path.parent.name}", partial(check_kernel, path)


def attempt(args, deadline, named_check):
    name, check = named_check
    started = time.monotonic()
    try:
        assert started < deadline, "not run: out of time"
        verdict, detail = "pass", check(args.out / name, args.device, deadline)
    except Exception as error:
        verdict, detail = "FAIL", " ".join(f"{type(error).__name__}: {error}".split())[:300]
    print(f"{verdict} {name}", file=sys.stderr, flush=True)
    return name, verdict, f"{time.monotonic() - started:.0f}", detail


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", choices=["cuda", "dry"], default="cuda")
    parser.add_argument("--out", type=Path, default=f"gpu-check/{datetime.now():%Y%m%d-%H%M%S}")
    parser.add_argument("--only", nargs="+", default=[""], help="the names' beginnings")
    args, started = parser.parse_args(), time.monotonic()
    if args.device == "cuda" and probe() is None:
        parser.error("no GPU is visible; ARGS=--device=dry runs the same checks in the emulator")

    def chosen(checks):
        return [check for check in checks if check[0].startswith(tuple(args.only))]

    # These share the GPU, since they only verify. The scenarios time, and have it to themselves.
    with ThreadPoolExecutor(min(usable_cpus(), MAX_LANES)) as lanes:
        run = partial(attempt, args, started + KERNELS_END_S)
        rows = list(lanes.map(run, chosen(kernel_checks())))
    run = partial(attempt, args, started + ALL_END_S)
    rows += map(run, chosen(scenarios.checks(args.device)))

    table, out = plain_table("check", "result", "seconds", "detail"), console()
    for row in rows:
        table.add_row(*row)
    print_table(out, table)
    failed = sum(row[1] != "pass" for row in rows)
    place = "on the GPU" if args.device == "cuda" else "in the emulator"
    out.print(f"\n{len(rows)} checks {place}, {failed} failing. The journals are in {args.out}")
    return int(failed > 0 or not rows)


if __name__ == "__main__":
    raise SystemExit(main())
