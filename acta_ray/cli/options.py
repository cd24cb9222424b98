"""The options that several commands share."""

import argparse
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from acta_ray.settings.request import Request

EXAMPLES = """settings:
  kernel=dot | mine.yaml | t1.json   kernel.problem.n=2**24   'kernel.params.TILE=[256,512]'
  replay=FILE   device=auto|cuda|dry   gpu=h100_sxm   out=DIR   seed=0
  search=surrogate|exhaustive|random   search.budget=N   search.seconds=S   search.from=DIR
  measure=racing|asha|full   measure.timeout_s=S   measure.max_samples=N   measure.cache=warm
  cluster.workers=N   cluster.address=HOST:PORT
  tracking=off   tracking.uri=URI   tracking.experiment=NAME"""


def add_settings(parser: argparse.ArgumentParser, multirun: bool = False) -> None:
    parser.add_argument("settings", nargs="*", metavar="KEY=VALUE", help="see below")
    parser.epilog, parser.formatter_class = EXAMPLES, argparse.RawDescriptionHelpFormatter
    if multirun:
        parser.add_argument(
            "-m", "--multirun", action="store_true", help="a sweep for each value of KEY=A,B"
        )


def add_json(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="print JSON")


def requests(args: argparse.Namespace) -> "list[Request]":
    from acta_ray.settings.edits import from_arguments
    from acta_ray.settings.request import Request

    sweeps = from_arguments(args.settings, getattr(args, "multirun", False))
    found = [Request(edits) for edits in sweeps]
    for request in found:
        request.check_keys()
    return found
