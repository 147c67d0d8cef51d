import subprocess

import pytest

DRIVER = """
#include <string.h>
extern "C" {
int cuInit(unsigned) { return 0; }
int cuDeviceGetCount(int* count) { *count = 1; return 0; }
int cuDeviceGet(int* device, int index) { *device = index; return 0; }
int cuDeviceGetName(char* name, int, int) { strcpy(name, "Stub GPU"); return 0; }
int cuDeviceGetPCIBusId(char* id, int, int) { strcpy(id, "0000:00:00.0"); return 0; }
int cuDeviceGetAttribute(int* value, int which, int) { *value = which == 75 ? 8 : which == 76 ? 0 : 1024; return 0; }
int cuDevicePrimaryCtxRetain(void**, int) { return 999; }
}
"""


@pytest.fixture
def named_but_unusable_gpu(project, transposer, monkeypatch):
    source = project.write("driver/stub.cpp", DRIVER)
    subprocess.run(["c++", "-shared", "-fPIC", source, "-o", source.with_name("libcuda.so.1")], check=True)
    monkeypatch.setenv("LD_LIBRARY_PATH", str(source.parent))
    transposer()
    project.cases("{op: transpose, cases: [{name: t, m: 4, sweep: {n: 1..3}}]}")


@pytest.mark.usefixtures("named_but_unusable_gpu")
def test_collecting_needs_only_the_drivers_description(project):
    run = project.run("--rig-backend=cuda", "--collect-only")
    assert run.status == 0
    assert "3 tests collected" in run.output


@pytest.mark.usefixtures("named_but_unusable_gpu")
@pytest.mark.parametrize("options", [[], ["--continue-on-collection-errors"], ["-n2"]])
def test_a_gpu_that_fails_after_it_was_named_is_one_error(project, options):
    run = project.run("--rig-backend=cuda", *options)
    run.result.assert_outcomes(errors=1)
    assert run.status != 0
    assert "To install what it needs" in run.output


def test_a_worker_that_ends_while_it_compiles_leaves_no_folders(project, transposer, monkeypatch, tmp_path):
    transposer()
    project.cases("{op: transpose, cases: [{name: t, m: 4, n: 4}]}")
    compiler = project.write("slow-c++", '#!/bin/sh\ngrep -qs generate.cu "$TMPDIR"/* && sleep 5\nexec c++ "$@"\n')
    compiler.chmod(0o755)
    for name, value in {"CXX": compiler, "TMPDIR": tmp_path, "KERNRIG_CACHE": project.path / "cache"}.items():
        monkeypatch.setenv(name, str(value))
    assert project.run("--rig-backend=cpu", "--collect-only").status == 0
    assert list(tmp_path.glob("kernrig-*")) == []
