"""`torchdx run`. Linux sees only the low byte of a Windows exit code, so cmd shows the whole."""

import json
import os
import subprocess

import pytest
from conftest import SCRIPTS
from test_files import MATMUL

LIBRARY = "__declspec(dllexport) int %s(void) { return 0; }"
PROGRAM = "int answer(void); int main(void) { return answer(); }"


def findings(torchdx, *command):
    torchdx("run", "--format", "json", "--output", f"{SCRIPTS}.json", "--", *command)
    return json.loads((torchdx.folder / f"{SCRIPTS}.json").read_bytes())["findings"]


def test_a_healthy_program_is_untouched(torchdx, child):
    data = bytes(range(256)) * 20_000
    result = torchdx("run", "--", child, "copy", input=data)
    assert (result.returncode, result.stderr) == (0, b"")
    assert result.stdout == data


@pytest.mark.parametrize("start", [["run"], ["run", "--format", "text", "--"]])
def test_the_command_line_is_passed_as_it_is(torchdx, child, start):
    (torchdx.folder / "a.log").touch()
    command = [child, "line", "", 'a "b" c\\', "*.log", "--", SCRIPTS]
    direct = subprocess.check_output([os.environ["TORCHDX_WINE"], *command])
    assert SCRIPTS in direct.decode("utf-16-le")
    assert torchdx(*start, *command).stdout == direct


def test_one_destination_keeps_the_order(torchdx, child):
    script = f'@"{torchdx.program}" run "{child}" alternate > log 2>&1'
    in_cmd(torchdx, script)
    lines = (torchdx.folder / "log").read_text().split()
    assert lines == [str(number) for number in range(200)]


def in_cmd(torchdx, script):
    """A batch file is read in the console's code page, so paths come to it in variables."""
    paths = script.split('"')[1::2]
    for number, path in enumerate(paths):
        script = script.replace(path, f"%P{number}%")
    variables = {
        f"P{number}": path.replace("/", "\\") for number, path in enumerate(paths)
    }
    (torchdx.folder / "script.bat").write_text(script + "\n")
    command = [os.environ["TORCHDX_WINE"], "cmd", "/c", "script.bat"]
    return subprocess.run(
        command,
        cwd=torchdx.folder,
        env=os.environ | variables,
        capture_output=True,
        check=False,
    ).stdout


def test_the_whole_exit_code_is_passed_on(torchdx, child):
    script = f'@"{torchdx.program}" run "{child}" exit 0xC0000135\n@echo %ERRORLEVEL%'
    assert in_cmd(torchdx, script).strip() == b"-1073741515"


def test_an_error_is_explained_after_the_output(torchdx, child):
    result = torchdx("run", child, "fail", MATMUL)
    assert result.returncode == 5
    assert result.stderr.startswith(f"{MATMUL}\r\n\nerror[matmul-inner-dims]".encode())


@pytest.mark.parametrize(
    "arguments, entry, cause",
    [
        (["throw", MATMUL], "matmul-inner-dims", ""),
        (["read"], "crash-segfault", "bad pointer"),
        (["exit", "0xC00000FD"], "crash-segfault", "stack overflow"),
        (["divide", "0"], "crash-arithmetic", ""),
        (["trap"], "crash-illegal-instruction", ""),
        (["exit", "0xC0000409"], "crash-abort", ""),
        (["exit", "0xC0000374"], "crash-abort", "heap is corrupt"),
        (["exit", "0xC0000142"], "windows-dll-init-failed", ""),
    ],
)
def test_a_crash_is_explained(torchdx, child, arguments, entry, cause):
    (finding,) = findings(torchdx, child, *arguments)
    assert finding["id"] == entry
    assert cause in finding["causes"][0]
    assert not any(tool in json.dumps(finding["fixes"][0]) for tool in ["gdb", "watch"])


@pytest.mark.parametrize("code", ["0", "3", "139", "0xC000013A"])
def test_other_exit_codes_are_no_crash(torchdx, child, code):
    assert findings(torchdx, child, "exit", code) == []


def test_a_missing_dll_is_named(torchdx):
    torchdx.compile("lib/answers.dll", LIBRARY % "answer", "-shared")
    torchdx.compile("app.exe", PROGRAM, "lib/answers.dll")
    (finding,) = findings(torchdx, "app")
    assert finding["id"] == "windows-dll-not-found"
    assert "answers.dll" in finding["headline"]
    assert f"{SCRIPTS}\\lib" in json.dumps(finding, ensure_ascii=False).replace(
        "\\\\", "\\"
    )
    assert "answers.dll" in torchdx("doctor", "app.exe").stdout.decode()

    (torchdx.folder / "lib/answers.dll").rename(torchdx.folder / "answers.dll")
    assert findings(torchdx, "app") == []
    assert torchdx("doctor", "app.exe").returncode == 0


@pytest.mark.parametrize(
    "runtime, entry",
    [("vcruntime140d", "msvc-debug-release-mix"), ("vcruntime140", "crash-segfault")],
)
def test_a_crash_is_laid_to_mixed_runtimes_only_if_they_are(torchdx, runtime, entry):
    ones = 'int answer(void); int ones(void) __asm__("\\"?ones@at@@YAHXZ\\"");'
    (torchdx.folder / "torch.def").write_text('EXPORTS\n"?ones@at@@YAHXZ" = body\n')
    for name in {"vcruntime140", runtime}:
        torchdx.compile(f"{name}.dll", LIBRARY % "answer", "-shared")
    body = ones + "int body(void) { return answer(); }"
    torchdx.compile("torch_cpu.dll", body, "-shared", "torch.def", "vcruntime140.dll")
    main = ones + "int main(void) { return *(volatile int*)0 ? ones() + answer() : 0; }"
    torchdx.compile("app.exe", main, "torch_cpu.dll", f"{runtime}.dll")
    (finding,) = findings(torchdx, "app")
    assert finding["id"] == entry
    assert "0xC0000005" in finding["evidence"]["notes"][-1]

    # Another program's exit code says nothing of this one's files.
    tells = """int puts(const char*);
    int main(void) { return puts("torch-demo.exe exited with code -1073741502") < 0 ? ones() + answer() : 1; }"""
    torchdx.compile("tells.exe", ones + tells, "torch_cpu.dll", f"{runtime}.dll")
    (finding,) = findings(torchdx, "tells")
    assert finding["id"] == "windows-dll-init-failed"


def test_what_cannot_be_started(torchdx):
    result = torchdx("run", SCRIPTS.replace(" ", "-"))
    assert result.returncode == 127
    assert "cannot run модель" in result.stderr.decode()


def test_a_full_disk_reaches_the_child(torchdx, child):
    with open("/dev/full", "wb") as full:
        result = torchdx("run", child, "copy", input=b"x" * 8_000_000, stdout=full)
    assert result.returncode == 9
    assert b"cannot pass the output on" in result.stderr
