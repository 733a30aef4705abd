"""The cost of a call from Python on 16 floats, beside NumPy and, if it is installed, PyTorch."""

import importlib
import importlib.util
import timeit

STATEMENTS = ["x + x", "x * 2.0", "xp.add(x, x)", "x[3]", "x.sum()"]
ROUNDS = 100
CALLS = 1000


def main() -> None:
    names = [name for name in ("glueball", "numpy", "torch") if importlib.util.find_spec(name)]
    libraries = [importlib.import_module(name) for name in names]
    scopes = [{"xp": xp, "x": xp.arange(16, dtype=xp.float32)} for xp in libraries]
    print(f"{'ns a call':14}" + "".join(f"{name:>10}" for name in names))
    for statement in STATEMENTS:
        timers = [timeit.Timer(statement, globals=scope) for scope in scopes]
        # Taking turns spreads a busy moment of the machine over all the libraries.
        rounds = [[timer.timeit(CALLS) for timer in timers] for _ in range(ROUNDS)]
        best = [min(times) / CALLS * 1e9 for times in zip(*rounds, strict=True)]
        print(f"{statement:14}" + "".join(f"{time:10.0f}" for time in best))


if __name__ == "__main__":
    main()
