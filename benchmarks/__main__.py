import importlib
import sys

from benchmarks.measure import Result

GROUPS = (
    "simulation",
    "studies",
    "constraints",
    "calibration",
    "calibration_studies",
    "slopes",
    "facets",
    "features_itembank",
    "fit_studies",
    "diagnostics",
    "serving",
    "features_engine",
    "features_server",
    "uploads",
    "isolation",
    "scaling",
    "exposure",
    "loop",
    "startup",
    "faults",
)


def main(groups: list[str]) -> int:
    """Print each result as it comes, and return 1 if any misses its target."""
    if unknown := set(groups) - set(GROUPS):
        sys.exit(f"Unknown: {', '.join(sorted(unknown))}. The groups are {', '.join(GROUPS)}.")
    results: list[Result] = []
    for group in groups or GROUPS:
        module = importlib.import_module(f"benchmarks.{group}")
        print(f"\n{module.__doc__}")
        for result in module.run():
            print(result, flush=True)
            results.append(result)
    return int(not all(result.met for result in results))


sys.exit(main(sys.argv[1:]))
