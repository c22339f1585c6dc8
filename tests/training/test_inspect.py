"""java -jar <jar> inspect, with no Spark."""

import json
import os
import pty
import subprocess

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from training.files import vectors, write_files


@pytest.fixture
def inspect(jar):
    def run(*arguments, **streams):
        command = ["java", "-XX:TieredStopAtLevel=1", "-jar", jar, "inspect", *arguments]
        streams = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE} | streams
        return subprocess.run(command, text=True, timeout=120, check=False, **streams)

    return run


@pytest.fixture
def drifting(tmp_path):
    def columns(number):
        score = pa.nulls(10) if number < 2 else np.ones(10)
        extra = {'odd "é"': ["same"] * 10} if number == 6 else {}
        return {"score": score, "emb": vectors(np.ones((10, 1000), np.float32))} | extra

    (tmp_path / "_SUCCESS").write_text("not data")
    (tmp_path / ".hidden").write_text("not data")
    return write_files(tmp_path, {f"day={i % 2}/f{i}": columns(i) for i in range(7)})


@pytest.mark.parametrize("options", [[], ["--verify"]])
def test_json_has_the_schema_the_sizes_and_the_differences(inspect, drifting, tmp_path, options):
    result = inspect("--json", *options, drifting)
    assert (result.returncode, result.stderr) == (0, "")
    report = json.loads(result.stdout)
    assert [(column["name"], column["type"]) for column in report["schema"]] == [
        ("score", "DOUBLE"),
        ("emb", "ARRAY<FLOAT>"),
        ('odd "é"', "STRING"),
    ]
    assert (report["reads"], report["verified"]) == (True, bool(options))
    assert (report["files"], report["rows"], report["row_groups"]) == (7, 70, 7)
    assert report["bytes"] == sum(file.stat().st_size for file in tmp_path.rglob("*.parquet"))
    assert 4000 < report["decoded_bytes_per_row"] < 4030
    assert report["partition_columns"] == ["day"]
    types = {it["column"]: {kind["type"]: kind for kind in it["types"]} for it in report["differences"]}
    assert {
        column: {name: kind["files"] for name, kind in kinds.items()} for column, kinds in types.items()
    } == {
        "score": {"DOUBLE": 5, "VOID": 2},
        'odd "é"': {"STRING": 1, "missing": 6},
    }
    assert types["score"]["VOID"]["examples"] == [f"{drifting}/day={i}/f{i}.parquet" for i in (0, 1)]


def test_json_is_ascii_and_keeps_odd_names(inspect, tmp_path):
    name = 'a "quote", \\, \t, \n, \x01, \x7f and <&>'
    column = f"{name}, é, \u2028 and 🔥"
    write_files(tmp_path, {"data": {column: [1]}})
    (tmp_path / f"{name}.empty").touch()
    (tmp_path / f"{name}.txt").write_text("These are not Parquet bytes.")
    output = inspect("--json", tmp_path).stdout
    assert output.isascii() and output.removesuffix("\n").isprintable()
    report = json.loads(output)
    assert report["schema"] == [{"name": column, "type": "BIGINT"}]
    assert report["empty_files"] == [f"{tmp_path}/{name}.empty"]
    assert [file["path"] for file in report["unreadable_files"]] == [f"{tmp_path}/{name}.txt"]


def test_a_conflict_and_every_unreadable_file_are_reported(inspect, drifting, tmp_path):
    write_files(tmp_path, {"words": {"score": ["high"]}})
    whole = (tmp_path / "words.parquet").read_bytes()
    (tmp_path / "torn.parquet").write_bytes(whole[:-20])
    (tmp_path / "notes.txt").write_text("These are not Parquet bytes.")
    (tmp_path / "link.parquet").symlink_to("nowhere")
    (tmp_path / "blank.parquet").touch()
    result = inspect(drifting)
    assert result.returncode == 1
    for line in [
        "VOID in 2 files",
        "torn.parquet: it is truncated",
        "notes.txt: it is not a Parquet file",
        "link.parquet: it is a broken link",
        "blank.parquet",
        f"Column `score` is DOUBLE in {drifting}/day=0/f2.parquet and 4 more, but STRING in {drifting}/words",
        "does not read: 3 unreadable files, 1 conflict.",
    ]:
        assert line in result.stdout


@pytest.mark.parametrize(
    "options",
    [{"compression": "snappy"}, {"compression": "none", "write_page_checksum": True}],
    ids=["codec", "checksum"],
)
def test_only_verify_finds_a_damaged_page(inspect, tmp_path, options):
    columns = {"id": np.arange(5000), "x": np.arange(5000) % 7}
    write_files(
        tmp_path, {"bad": columns, "good": columns}, use_dictionary=False, row_group_size=2500, **options
    )
    chunk = pq.read_metadata(tmp_path / "bad.parquet").row_group(1).column(1)
    with (tmp_path / "bad.parquet").open("r+b") as file:
        file.seek(chunk.data_page_offset + chunk.total_compressed_size - 40)
        file.write(b"\xff" * 40)
    assert inspect(tmp_path).returncode == 0
    result = inspect(tmp_path, "--verify", "--json")
    (unreadable,) = json.loads(result.stdout)["unreadable_files"]
    assert result.returncode == 1
    assert unreadable["path"] == str(tmp_path / "bad.parquet") and "`x`" in unreadable["error"]


def test_a_terminal_gets_a_progress_bar(inspect, drifting):
    keyboard, terminal = pty.openpty()
    try:
        result = inspect("--verify", drifting, stdin=terminal, stdout=terminal)
    finally:
        os.close(terminal)
        os.close(keyboard)
    assert result.returncode == 0
    assert "of 7 files" in result.stderr


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ([], "a path is needed"),
        (["--fast", "."], "no option --fast"),
        (["no/such/folder"], "does not exist"),
        (["s3a://bucket/key"], "is not local"),
    ],
)
def test_a_mistake_in_the_command_has_status_2(inspect, arguments, words):
    result = inspect(*arguments)
    assert result.returncode == 2 and words in result.stderr


def test_a_folder_without_files_does_not_read(inspect, tmp_path):
    result = inspect(tmp_path)
    assert (result.returncode, result.stdout) == (1, "There are no data files.\n")


def test_other_writers_files_have_pyarrows_row_counts(inspect, shared):
    files = sorted(shared.glob("parquet-testing/*.parquet"))
    report = json.loads(inspect("--verify", "--json", "--case-sensitive", *files).stdout)
    unreadable = {file["path"]: file["error"] for file in report["unreadable_files"]}
    assert len(unreadable) < len(files) / 4, unreadable
    assert not any("panic" in error for error in unreadable.values()), unreadable
    footers = [pq.read_metadata(file) for file in files if str(file) not in unreadable]
    assert report["rows"] == sum(it.row_group(i).num_rows for it in footers for i in range(it.num_row_groups))


def test_verify_finds_the_values_that_a_scan_would_refuse(inspect, tmp_path):
    def columns(number, nanos):
        return {"o": [{"n": [number]}], "t": pa.array([nanos], pa.timestamp("ns"))}

    folder = write_files(
        tmp_path, {"a": columns(2**53 + 1, 0), "b": columns(0.5, 1), "c": columns(2**60, 1000)}
    )

    def unreadable(*options):
        report = json.loads(inspect("--json", *options, folder).stdout)
        assert [it["type"] for it in report["schema"]] == ["STRUCT<n: ARRAY<DOUBLE>>", "TIMESTAMP_NTZ"]
        return [it["path"].rsplit("/", 1)[1] for it in report["unreadable_files"]]

    assert unreadable() == []
    assert unreadable("--verify") == ["a.parquet", "b.parquet"]
    assert unreadable("--verify", "--truncate-nanos") == ["a.parquet"]
