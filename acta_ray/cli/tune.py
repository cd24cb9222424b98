"""acta tune"""

import argparse
import signal
from typing import NoReturn

from acta_ray.cli.options import add_settings, requests
from acta_ray.errors import Interrupted

HELP = "Run a sweep."


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_settings(parser, multirun=True)


def _interrupt(number: int, frame: object) -> NoReturn:
    raise Interrupted(number)


def run(args: argparse.Namespace) -> int:
    from acta_ray.sweep.run import run_sweeps

    for number in (signal.SIGTERM, signal.SIGUSR1):
        signal.signal(number, _interrupt)
    return 0 if all(sweep.is_usable for sweep in run_sweeps(requests(args))) else 1
