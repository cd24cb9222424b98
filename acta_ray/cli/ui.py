"""acta ui"""

import argparse
import os
import sys

from acta_ray.errors import UsageError

HELP = "Serve the MLflow UI on this machine's loopback address."


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("settings", nargs="*", metavar="tracking.uri=URI")
    parser.add_argument("--port", type=int, default=5000)


def run(args: argparse.Namespace) -> int:
    from acta_ray.cli.options import requests
    from acta_ray.results.store import QUIET, sqlite_file
    from acta_ray.settings.values import without_credentials

    uri = requests(args)[0].settings.tracking.store()
    if uri.startswith(("http:", "https:")):
        print(f"The store is a server already: open {without_credentials(uri)}")
        return 0
    if (path := sqlite_file(uri)) and not path.exists():
        raise UsageError(f"tracking.uri: no store at {path}; run this where `acta tune` ran")
    print(f"Open http://127.0.0.1:{args.port} (Ctrl-C ends it)", flush=True)
    command = ["server", "--host", "127.0.0.1", "--port", str(args.port), "--workers", "1"]
    settings = {
        **QUIET,
        "MLFLOW_BACKEND_STORE_URI": uri,
        "MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false",
    }
    os.execve(sys.executable, [sys.executable, "-m", "mlflow", *command], os.environ | settings)
