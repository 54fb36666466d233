"""`pytest --benchmark` in a user's own repository."""

import json

import pytest


@pytest.fixture
def repository(users_repository):
    users_repository.makepyfile(
        """
        def test_plain():
            assert 1 + 1 == 2

        def test_arrives(arena):
            arena("ruin-exponential", "tnn", steps=1, below=1e-9)

        def test_broken(arena):
            arena("ruin-exponential", "tnn:pairs=1", steps=1, below=1e-9, seeds=2)
        """
    )
    return users_repository


def test_plain_pytest_runs_the_tests_only(repository):
    repository.runpytest_subprocess().assert_outcomes(passed=1, deselected=2)


def test_benchmarks_assert_accuracy_and_store_valid_json(repository):
    result = repository.runpytest_subprocess("--benchmark", "--benchmark-json=out.json")
    result.assert_outcomes(passed=1, failed=1, deselected=1)
    result.stdout.fnmatch_lines(["*median relative L2 error is*not below 1e-09*"])
    arrives, broken = json.loads((repository.path / "out.json").read_text(), parse_constant=pytest.fail)[
        "benchmarks"
    ]
    assert (arrives["stats"]["rounds"], arrives["extra_info"]["arrivals"]) == (3, 3)
    # One step reaches the tolerance, so the timer must show exactly the harness's time to it.
    assert arrives["stats"]["median"] == pytest.approx(arrives["extra_info"]["seconds_to_tol"])
    assert (broken["extra_info"]["arrivals"], broken["extra_info"]["seconds_to_tol"]) == (0, None)


def test_xdist_is_refused(repository):
    result = repository.runpytest_subprocess("--benchmark", "-n", "2")
    assert result.ret == pytest.ExitCode.USAGE_ERROR
    result.stderr.fnmatch_lines(["*cannot run under xdist*"])
