"""The library exports only its entry points, and imports nothing that could change the process."""

import pytest

from guest import tools


def test_every_library_in_the_jar_is_clean(own_jar, tmp_path):
    libraries = tools.extract_libraries(own_jar, tmp_path)
    result = tools.check_libraries(*libraries.values())
    assert (result.returncode, result.stdout.count(": ok\n")) == (0, len(libraries)), result.stdout


def test_a_greedy_library_is_refused(built):
    result = tools.check_libraries(tools.compile_library("greedy", built))
    assert result.returncode == 1
    assert "exports malloc" in result.stdout
    assert "imports sigprocmask" in result.stdout
    assert "lacks Java_firesteel_shim_Natives_next" in result.stdout
    assert ("initial-exec TLS" in result.stdout) == tools.PLATFORM.startswith("linux")


@pytest.mark.full
@pytest.mark.parametrize(
    ("target", "problems"),
    [
        ("aarch64-macos.13.0", ["needs macOS 13.0"]),
        ("aarch64-linux-gnu.2.28", ["initial-exec TLS", "needs GLIBC_2.17"]),
    ],
)
def test_a_greedy_library_for_another_platform_is_refused(tmp_path, target, problems):
    library = tmp_path / "greedy"
    tools.output_of(
        tools.fetch("zig"),
        "cc",
        "-O1",
        "-target",
        target,
        "-shared",
        "-o",
        library,
        tools.HERE / "native/greedy.c",
    )
    result = tools.check_libraries("--glibc=2.16", "--macos=11.0", library)
    assert result.returncode == 1
    for problem in ["exports malloc", "imports sigprocmask", *problems]:
        assert problem in result.stdout
