import json

import pytest

from acta_ray.cli import main
from tests.results.sweeps import failed, predicted, timed, write_sweep


@pytest.fixture
def compare(in_tmp, capsys):
    """Compares a sweep of these outcomes with one whose only time is 1 ms."""
    write_sweep(in_tmp / "old", [timed(1, A=1)])

    def run(outcomes, *flags, **options):
        write_sweep(in_tmp / "new", outcomes, **options)
        status = main(["compare", "old", "--json", "new", "--fail-if-slower", *flags])
        printed = capsys.readouterr()
        return status, json.loads(printed.out)[0]["verdict"], printed.err

    return run


@pytest.mark.parametrize(
    ("outcome", "flags", "expected"),
    [
        (timed(1.05, A=1), (), (1, "slower")),
        (timed(0.9, A=2), (), (0, "faster")),
        (timed(1.005, A=1), (), (0, "not distinguishable")),
        (timed(1.005, A=1), ("--threshold", "0"), (1, "slower")),
        (timed(1.05, A=1), ("--threshold", "10"), (0, "not distinguishable")),
        (timed(1.05, noise=0.5, A=1), (), (0, "not distinguishable")),
        (timed(1.1, samples=1, A=1), (), (0, "not distinguishable")),
        (failed(A=1), (), (1, "now fails")),
    ],
)
def test_only_a_clear_regression_fails(compare, outcome, flags, expected):
    assert compare([outcome], *flags)[:2] == expected


@pytest.mark.parametrize(
    ("outcome", "options", "cause"),
    [
        (predicted(0.5, A=1), {"timing": "predicted"}, "the other predictions"),
        (predicted(None, A=1), {"timing": "none"}, "neither times nor predictions"),
        (timed(0.5, A=1), {"problem": {"n": 5}}, "problems differ"),
    ],
)
def test_a_gate_that_cannot_judge_does_not_pass(compare, outcome, options, cause):
    status, verdict, message = compare([outcome], **options)
    assert (status, verdict) == (2, "not comparable") and cause in message


def test_shared_configurations_stand_side_by_side(in_tmp, capsys):
    write_sweep(in_tmp / "m/a", [timed(1, A=1), timed(2, A=2), timed(3, A=3), timed(4, A=4)])
    write_sweep(in_tmp / "m/b", [timed(1.5, A=1), timed(1.2, A=2), failed(A=3), timed(9, A=5)])
    assert main(["compare", "m"]) == 0
    lines = [" ".join(line.split()) for line in capsys.readouterr().out.splitlines()]
    assert lines[2].endswith("1.2 ms measured +20.0% slower A=2")
    assert "3 shared configurations: 1 faster, 1 slower, 1 now fails; -5.1%" in lines[5]
    assert lines[-1] == "3 ms measured compile_error now fails A=3"


def test_problems_are_paired_and_predictions_labelled(in_tmp, capsys):
    for place, factor in (("old", 1), ("new", 2)):
        for n in (10, 20):
            outcomes = [predicted(n * factor, A=1)]
            write_sweep(in_tmp / place / f"{place}{n}", outcomes, "predicted", problem={"n": n})
    assert main(["compare", "old", "new", "--json"]) == 0
    found = json.loads(capsys.readouterr().out)
    assert [(c["reference"]["name"], c["ratio"], c["verdict"]) for c in found] == [
        ("old/old10", 2, "predicted slower"),
        ("old/old20", 2, "predicted slower"),
    ]


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["a"], "name another"),
        (["a", "b"], "b: holds no journal.jsonl"),
        (["a", "runs:/" + "0" * 32], "no such store"),
        (["a", "a", "--threshold", "-1"], "--threshold"),
    ],
)
def test_wrong_calls(in_tmp, capsys, words, message):
    write_sweep(in_tmp / "a", [timed(1, A=1)])
    assert main(["compare", *words]) == 2
    assert message in capsys.readouterr().err
    assert not (in_tmp / "mlflow.db").exists()


def test_a_sweep_with_no_results_yet_is_no_regression(compare):
    status, verdict, message = compare([])
    assert (status, verdict) == (2, "not comparable")
    assert "no results yet" in message
