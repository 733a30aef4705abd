import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import glueball as gb
import ranks_jobs

MPIRUN = shutil.which("mpirun.openmpi") or shutil.which("mpirun")
SETTINGS = Path(__file__).parents[1] / "ranks" / "one-machine.conf"


def run(command, folder=None, **variables):
    environment = {**os.environ, "PYTHONPATH": str(Path(gb.__file__).parents[1]), **variables}
    if "OMP_NUM_THREADS" not in variables:
        environment.pop("OMP_NUM_THREADS", None)
    # The limit only turns a hang into a failure.
    return subprocess.run(
        command, cwd=folder, env=environment, capture_output=True, text=True, timeout=300
    )


def launch(size, folder, *arguments, **variables):
    if not MPIRUN:
        pytest.skip("Open MPI is not installed")
    options = ["--allow-run-as-root", "--mca", "mca_base_param_files", SETTINGS]
    return run([MPIRUN, *options, "-n", str(size), sys.executable, *arguments], folder, **variables)


def job(name, size, folder, **variables):
    return launch(size, folder, ranks_jobs.__file__, name, **variables)


def finals(size, folder, **variables):
    result = job("train", size, folder, **variables)
    assert result.returncode == 0, result.stderr
    return [(folder / f"final-{rank}.safetensors").read_bytes() for rank in range(size)]


@pytest.fixture(scope="module", params=[2, 3])
def outcomes(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("checks")
    result = job("checks", request.param, folder)
    assert result.returncode == 0, result.stderr
    return [json.loads((folder / f"checks-{i}.json").read_text()) for i in range(request.param)]


@pytest.mark.parametrize("name", ranks_jobs.CHECKS)
def test_on_every_rank(outcomes, name):
    for outcome in outcomes:
        assert outcome[name] == "passed", outcome[name]


@pytest.mark.parametrize("size", [2, 3])
def test_a_killed_job_ends_and_resumes_to_the_same_bits(size, tmp_path_factory):
    whole, broken = tmp_path_factory.mktemp("whole"), tmp_path_factory.mktemp("broken")
    expected = finals(size, whole)
    assert len(set(expected)) == 1
    assert job("killed", size, broken, OMP_NUM_THREADS="2").returncode != 0
    assert not list(broken.glob("final-*"))
    assert finals(size, broken) == expected
    assert (broken / "start-1").read_text() == "4"
    assert (broken / "run.safetensors").read_bytes() == (whole / "run.safetensors").read_bytes()


def test_a_checkpoint_resumes_on_another_number_of_ranks(tmp_path):
    job("killed", 2, tmp_path)
    assert len(set(finals(3, tmp_path))) == 1
    assert (tmp_path / "start-2").read_text() == "4"
    alone = run([sys.executable, ranks_jobs.__file__, "train"], tmp_path)
    assert alone.returncode == 0, alone.stderr
    assert (tmp_path / "start-0").read_text() == "8"


@pytest.mark.parametrize(
    ("name", "message"),
    [("raises", "rank 1 has a bug"), ("exits", "rank 0 called barrier but rank 1 has exited")],
)
def test_a_rank_that_leaves_ends_the_job(name, message, tmp_path):
    result = job(name, 2, tmp_path)
    assert result.returncode != 0
    assert message in result.stderr


def test_a_chosen_number_of_threads_stays(tmp_path):
    code = "import glueball as gb; gb.distributed.init(); assert gb.num_threads() == 6"
    assert launch(2, tmp_path, "-c", code, OMP_NUM_THREADS="6").returncode == 0


def test_without_a_launcher_it_is_a_group_of_one_and_loads_no_mpi():
    group = gb.distributed.init()
    assert (group.rank, group.size) == (0, 1)
    assert group.sum([1, 2]).tolist() == group.broadcast([1, 2]).tolist() == [1, 2]
    assert group.gather(b"a\0") == [b"a\0"]
    assert "libmpi" not in Path("/proc/self/maps").read_text()


@pytest.mark.parametrize(
    ("variables", "message"),
    [
        ({"PMI_SIZE": "2"}, "MPICH"),
        ({"SLURM_STEP_NUM_TASKS": "4"}, "srun without --mpi=pmix"),
        ({"LOCAL_WORLD_SIZE": "2"}, "torchrun"),
        ({"OMPI_COMM_WORLD_SIZE": "2", "GLUEBALL_MPI_LIBRARY": "absent.so"}, "apt install"),
        ({"OMPI_COMM_WORLD_SIZE": "2", "GLUEBALL_MPI_LIBRARY": "libm.so.6"}, "not Open MPI's"),
    ],
)
def test_a_job_that_cannot_be_joined_raises(variables, message):
    result = run(
        [sys.executable, "-c", "import glueball; glueball.distributed.init()"], **variables
    )
    assert "StateError" in result.stderr
    assert message in result.stderr
