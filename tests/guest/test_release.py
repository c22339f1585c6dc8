"""scripts/release makes one jar that runs on each platform that can be run or emulated here."""

import zipfile

import pytest

import support
from guest import tools
from guest.jvm import changes

pytestmark = [
    pytest.mark.full,
    pytest.mark.skipif(tools.PLATFORM != "linux-x86_64", reason="releases are built on x86-64 Linux"),
]


@pytest.fixture(scope="module")
def release(jar, tmp_path_factory):
    folder = tmp_path_factory.mktemp("release")
    tools.output_of(support.ROOT / "scripts/release", "--out", folder, timeout=2 * 3600)
    return folder / jar.name


def test_the_jar_has_a_clean_library_for_each_platform(release, tmp_path):
    libraries = tools.extract_libraries(release, tmp_path)
    assert set(libraries) == {"linux-x86_64", "linux-aarch64", "macos-aarch64"}
    result = tools.check_libraries("--glibc=2.17", "--macos=11.0", *libraries.values())
    assert result.returncode == 0, result.stdout


def test_the_wheel_holds_the_released_jars_which_are_under_40_mb(release):
    (wheel,) = release.parent.glob("firesteel-*-py3-none-any.whl")
    jars = list(release.parent.glob("*.jar"))
    assert len(jars) == len(list(support.ROOT.glob("tests/requirements/spark-*.txt")))
    with zipfile.ZipFile(wheel) as archive:
        for jar in jars:
            assert archive.read(f"firesteel/jars/{jar.name}") == jar.read_bytes()
            assert jar.stat().st_size < 40_000_000


def test_the_x86_64_library_is_a_good_guest(plain_jvm, release, probe, ids):
    jvm = plain_jvm("-Xcheck:jni", jar=release)
    assert jvm.ask("load", probe) == "ok"
    before = jvm.state()
    assert jvm.ask("scan", ids) == tools.SCANNED
    assert changes(before, jvm.state()) == set()
    assert jvm.failed_checks() == set()


@pytest.mark.parametrize(
    ("architecture", "cpu"),
    [*(("x86_64", cpu) for cpu in tools.WITHOUT_AVX2), ("aarch64", "cortex-a53"), ("aarch64", "neoverse-n1")],
)
def test_an_emulated_cpu_gives_this_machines_results(
    plain_jvm, release, own_jar, ids, tmp_path, architecture, cpu
):
    prefix, jdk = [tools.qemu(architecture), "-cpu", cpu], tools.default_jdk()
    if architecture == "aarch64":
        root = tools.fetch("arm64-root")
        prefix, jdk = [*prefix, "-L", root], root / "usr/lib/jvm/default-java"
    result = tools.run(
        *prefix, jdk / "bin/java", *tools.EMULATED, "-jar", release, "doctor", "--no-attach", cwd=tmp_path
    )
    assert result.returncode == 0, result.stdout
    assert f"linux-{architecture}" in result.stdout
    assert tools.checksums(result.stdout) == tools.checksums(tools.doctor(own_jar).stdout) != {}
    assert plain_jvm(*tools.EMULATED, prefix=prefix, jdk=jdk, jar=release).ask("scan", ids) == tools.SCANNED


def test_the_workflows_are_valid():
    workflows = sorted(support.ROOT.glob(".github/workflows/*.yml"))
    result = tools.run(tools.fetch("actionlint"), *workflows)
    assert workflows
    assert result.returncode == 0, result.stdout
