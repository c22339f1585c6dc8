"""The loader leaves nothing behind, and says why it failed and what to do."""

import re
import zipfile
from pathlib import Path

import pytest

from guest import tools

LIBRARY = "/libfiresteel."


def assert_refused(jvm, ids, cause, remedy):
    message = jvm.ask("scan", ids)
    assert re.fullmatch(rf"firesteel\.shim\.LoadException: .*{cause}.* To fix it, .*{remedy}.*", message), (
        message
    )
    assert jvm.ask("scan", ids) == message
    assert jvm.ask("overflow") == "caught"


def with_entries(jar, part_of_name, content, folder):
    with zipfile.ZipFile(jar) as source, zipfile.ZipFile(folder / "changed.jar", "w") as changed:
        for name in source.namelist():
            changed.writestr(name, content if part_of_name in name else source.read(name))
    return folder / "changed.jar"


@pytest.fixture
def temp(tmp_path):
    (tmp_path / "temp").mkdir()
    return tmp_path / "temp"


def on_tmpfs(folder, options):
    """A command prefix that mounts a tmpfs which only the child sees."""
    prefix = [
        "unshare",
        "--map-root-user",
        "--mount",
        "sh",
        "-c",
        f'mount -t tmpfs -o {options} tmpfs "$0" && exec "$@"',
        folder,
    ]
    if not tools.PLATFORM.startswith("linux") or tools.run(*prefix, "true").returncode != 0:
        pytest.skip("this needs Linux's user and mount namespaces")
    return prefix


def seen_by(jvm, folder):
    return list((Path(f"/proc/{jvm.process.pid}/root") / folder.relative_to("/")).iterdir())


def test_concurrent_jvms_share_a_temp_folder_and_leave_it_empty(plain_jvm, temp, ids):
    jvms = [plain_jvm(f"-Djava.io.tmpdir={temp}") for _ in range(4)]
    for jvm in jvms:
        jvm.send("scan", ids)
    assert [jvm.answer() for jvm in jvms] == [tools.SCANNED] * 4
    # They still run, so even SIGKILL would leave nothing.
    assert list(temp.iterdir()) == []


def test_each_class_loader_gets_a_working_library(plain_jvm, jdk, temp, ids):
    jvm = plain_jvm(f"-Djava.io.tmpdir={temp}", jdk=jdk)
    for command in ["scan-in-new-loader", "scan", "scan-in-new-loader", "scan"]:
        assert jvm.ask(command, ids) == tools.SCANNED
    assert list(temp.iterdir()) == []


def test_the_library_is_extracted_into_a_private_folder(plain_jvm, own_jar, built, tmp_path, temp, ids):
    reporter = tools.compile_library("whereabouts", built).read_bytes()
    jvm = plain_jvm(f"-Djava.io.tmpdir={temp}", jar=with_entries(own_jar, LIBRARY, reporter, tmp_path))
    jvm.ask("scan", ids)
    assert re.search(rf"loaded from .*/{temp.name}/firesteel-\d+ with mode 700\n", jvm.log), jvm.log


@pytest.mark.parametrize(
    ("option", "platform"), [("-Dos.arch=riscv64", "-riscv64"), ("-Dos.name=Windows 11", "windows-")]
)
def test_an_unsupported_platform(plain_jvm, ids, option, platform):
    assert_refused(plain_jvm(option), ids, f"no library for .*{platform}", "linux-x86_64")


@pytest.mark.parametrize(("mount", "cause"), [("noexec", "is mounted noexec"), ("size=64k", "No space left")])
def test_an_unusable_temp_folder_and_its_remedy(plain_jvm, temp, tmp_path, ids, mount, cause):
    prefix = on_tmpfs(temp, mount)
    jvm = plain_jvm(f"-Djava.io.tmpdir={temp}", prefix=prefix)
    assert_refused(jvm, ids, f"{re.escape(str(temp))}.*{cause}", "-Dfiresteel.tmpdir=")
    assert seen_by(jvm, temp) == []

    cured = plain_jvm(f"-Djava.io.tmpdir={temp}", f"-Dfiresteel.tmpdir={tmp_path}", prefix=prefix)
    assert cured.ask("scan", ids) == tools.SCANNED


def test_a_missing_temp_folder(plain_jvm, temp, ids):
    assert_refused(
        plain_jvm(f"-Djava.io.tmpdir={temp}/absent"),
        ids,
        "cannot be written to .*absent",
        "-Dfiresteel.tmpdir=",
    )


def test_a_library_from_another_version(plain_jvm, own_jar, built, tmp_path, temp, ids):
    stale = with_entries(own_jar, LIBRARY, tools.compile_library("stale", built).read_bytes(), tmp_path)
    jvm = plain_jvm(f"-Djava.io.tmpdir={temp}", jar=stale)
    assert_refused(jvm, ids, r"library \(build 0\.0\.1\+abc\) does not match the jar", "scripts/build")
    assert list(temp.iterdir()) == []


def test_a_jar_whose_contract_changed_after_the_library_was_built(plain_jvm, own_jar, tmp_path, ids):
    changed = with_entries(own_jar, "firesteel.proto", b"message Other {}", tmp_path)
    assert_refused(plain_jvm(jar=changed), ids, "does not match the jar", "scripts/build")


def test_a_file_that_is_no_library(plain_jvm, own_jar, tmp_path, temp, ids):
    jvm = plain_jvm(
        f"-Djava.io.tmpdir={temp}", jar=with_entries(own_jar, LIBRARY, b"no library" * 100, tmp_path)
    )
    assert_refused(jvm, ids, "the system refused it", "scripts/build")
    assert list(temp.iterdir()) == []


def test_a_named_library_needs_no_temp_folder(plain_jvm, library, temp, ids):
    jvm = plain_jvm(f"-Djava.io.tmpdir={temp}/absent", f"-Dfiresteel.library={library}")
    assert jvm.ask("scan", ids) == tools.SCANNED


@pytest.mark.full
def test_a_jvm_that_denies_native_access(plain_jvm, ids):
    jvm = plain_jvm("--illegal-native-access=deny", jdk=tools.fetch("jdk-25"))
    assert_refused(jvm, ids, "the JVM refused it", "--enable-native-access")
