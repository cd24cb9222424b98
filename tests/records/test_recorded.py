import gzip
import json

import pytest

from acta_ray.errors import UsageError
from acta_ray.records.recorded import read_recorded
from tests.support import ROOT

ROWS = [
    {"A": 1, "time": 2.0, "times": [3.0, 1.0, 2.0]},
    {"A": 2, "time": "CompilationFailedConfig"},
    {"A": 3, "time": "RuntimeFailedConfig"},
    {"A": 4, "time": "InvalidConfig"},
    {"A": 5, "time": 4.0},
]
LINES = ",\n".join(f'"{row["A"]}": {json.dumps(row)}' for row in ROWS)
CACHE = f'{{\n"kernel_name": "k",\n"tune_params_keys": ["A"],\n"cache": {{\n{LINES}}}\n}}'
EXPECTED = {1: ("ok", 2.0), 2: ("compile_error", None), 3: ("launch_error", None), 5: ("ok", 4.0)}


def t4(unit, scale):
    def result(value, invalidity, **more):
        return {"configuration": {"A": value}, "invalidity": invalidity, "times": {}, **more}

    results = [
        result(1, "correct", times={"runtimes": [3 * scale, 1 * scale, 2 * scale]}),
        result(2, "compile"),
        result(3, "runtime"),
        result(4, "constraints"),
        result(5, "correct", measurements=[{"name": "time", "value": 4 * scale, "unit": ""}]),
    ]
    return json.dumps({"metadata": {"timeunit": unit}, "results": results})


@pytest.mark.parametrize(
    "data",
    [
        CACHE.encode(),
        gzip.compress(CACHE.encode()),
        CACHE.replace("\n", "\r\n").encode("utf-8-sig"),
        CACHE.encode("utf-16"),
        (CACHE[:-3] + ",").encode(),  # as an interrupted run leaves it
        (CACHE[:-3] + ',\n"6": {"A": 6, "ti').encode(),
        t4("miliseconds", 1).encode(),
        t4("Microseconds", 1000).encode(),
    ],
    ids=["plain", "gzip", "windows", "utf-16", "open", "torn", "t4", "t4-us"],
)
def test_every_form_reads_the_same(tmp_path, data):
    (tmp_path / "space").write_bytes(data)
    outcomes = read_recorded(tmp_path / "space").outcomes
    assert {c["A"]: (o.status, o.time_ms) for c, o in outcomes.items()} == EXPECTED


def test_a_journal_reads_as_a_folder_a_file_or_gzipped(tmp_path):
    data = (ROOT / "tests" / "records" / "format-1.jsonl").read_bytes()
    (tmp_path / "journal.jsonl").write_bytes(data)
    (tmp_path / "packed.gz").write_bytes(gzip.compress(data))
    found = [read_recorded(tmp_path / name) for name in ("", "journal.jsonl", "packed.gz")]
    assert [[o.time_ms for o in each.outcomes.values()] for each in found] == [[0.5, 1.1, None]] * 3


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"", "not a journal"),
        (b"a,b\n1,2\n", "not a journal"),
        (b"[1]", "neither `cache` nor `results`"),
        (b'{"results": []}', "holds no configurations"),
        (b'{"cache": {"1": {"A": 1}}}', "lacks the key 'tune_params_keys'"),
        (CACHE.replace("4.0", "NaN").encode(), "A=5 has a time that is not a positive number"),
        (t4("fortnights", 1).encode(), "'fortnights' is unknown"),
        (gzip.compress(CACHE.encode())[:-9], "damaged gzip"),
    ],
)
def test_a_bad_file_gets_its_cause(tmp_path, data, cause):
    (tmp_path / "space").write_bytes(data)
    with pytest.raises(UsageError, match=cause):
        read_recorded(tmp_path / "space")


def test_a_cache_keeps_its_gpus_name(tmp_path):
    (tmp_path / "space").write_text(CACHE.replace("{", '{"device_name": "A100",', 1))
    assert read_recorded(tmp_path / "space").gpu_name == "A100"
