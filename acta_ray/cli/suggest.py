"""acta suggest"""

import argparse
import json

from acta_ray.cli.options import add_json, add_settings, requests

HELP = "Print the model's configuration, with its reasons. Needs no GPU."


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_settings(parser)
    add_json(parser)


def run(args: argparse.Namespace) -> int:
    from acta_ray.api import suggestion

    (request,) = requests(args)
    found = suggestion(request.kernel, request.gpu, request.chosen("selector"))
    if args.json:
        described = {
            "kernel": request.kernel.name,
            "gpu": request.gpu.name,
            "problem": request.kernel.problem,
            "params": found.params,
            "predicted_ms": found.predicted_ms,
            "reasons": found.reasons,
        }
        print(json.dumps(described, indent=2))
        return 0
    print(found.params.label())
    for reason in found.reasons:
        print(f"  {reason}")
    if found.predicted_ms:
        print(f"  {found.predicted_ms:.4g} ms predicted on {request.gpu.name}; not measured.")
    return 0
