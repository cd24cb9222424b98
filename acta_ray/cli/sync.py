"""acta sync"""

import argparse
from pathlib import Path

from acta_ray.errors import SweepError, UsageError

HELP = "Bring MLflow up to date with a sweep's folder. It is safe to repeat."


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("folder", type=Path, metavar="DIR")
    parser.add_argument(
        "settings", nargs="*", metavar="tracking.KEY=VALUE", help="by default, the sweep's own"
    )


def run(args: argparse.Namespace) -> int:
    from acta_ray.records.journal import is_being_written, read_journal, sweep_folders
    from acta_ray.results.files import write_results
    from acta_ray.results.standings import Standings
    from acta_ray.results.tracker import Tracker, stored_tracking

    for folder in sweep_folders(args.folder):
        if is_being_written(folder):
            raise UsageError(f"{folder}: its sweep is running, and keeps MLflow up to date itself")
        standings = Standings(read_journal(folder))
        write_results(folder, standings)
        tracker = Tracker(folder, stored_tracking(standings.history, args.settings))
        tracker.end("FINISHED" if standings.any_usable else "FAILED")
        tracker.wait(None)
        if tracker.problem:
            raise SweepError(f"MLflow at {tracker.store}: {tracker.problem}")
        print(f"{folder}: run {tracker.run_id} in {tracker.store} is up to date")
    return 0
