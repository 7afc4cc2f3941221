import subprocess
import sys
from pathlib import Path


def test_the_speed_benchmarks_work_at_a_tiny_size(postgres):
    command = [
        sys.executable,
        "-m",
        "benchmarks.speed",
        "--tiny",
        "--repeats=1",
        "--systems",
        "goalgraph",
        "bare_celery",
    ]
    done = subprocess.run(command, cwd=Path(__file__).parents[2], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    for line in ("multiple of bare Celery", "old goals", "a for_each of", "times the ideal", "goalgraph status"):
        assert line in done.stdout


def test_every_costly_input_ends_as_it_should_at_a_small_size(postgres):
    command = [sys.executable, "-m", "benchmarks.containment", "--scale=0.01", "--quiet-seconds=0"]
    done = subprocess.run(command, cwd=Path(__file__).parents[2], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
