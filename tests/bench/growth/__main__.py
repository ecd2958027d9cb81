"""Runs every tool, route and command at a usual size and at ten times that, and prints the ratios of CPU time.

Linear growth gives at most 10, and sorting a little more. The embedding model is off.
"""

import argparse
import gc
import sys

from tests.bench.growth.run import costs
from tests.bench.growth.stores import AXES
from tests.bench.growth.tour import SKIPPED

_WORSE_THAN_LINEAR = 15
_NOISE_SECONDS = 0.05
"""A step that takes less at the larger size is too quick for one run to judge."""


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--axis", choices=AXES, action="append", help="only this one; may be repeated")
    parser.add_argument("--usual", type=int, help="the smaller size, in place of each axis's own")
    parser.add_argument("--rows", type=int, default=10, help="how many of the worst steps to print")
    given, missed = parser.parse_args(), []
    costs("memories", 0)  # So that imports and templates are not counted against the first size.
    gc.freeze()  # Or a full collection would fall on one step by chance.
    gc.set_threshold(10_000)
    for axis in given.axis or AXES:
        usual = given.usual or AXES[axis]
        small, large = costs(axis, usual), costs(axis, 10 * usual)
        ratios = {step: large[step].seconds / max(small[step].seconds, 1e-3) for step in small}
        print(f"\n{usual:,} and {10 * usual:,} {axis}: {len(ratios)} steps")
        print(f"  {'':<52}{'ratio':>6}{'ms':>9}{'ms':>9}{'kB':>9}")
        for step in sorted(ratios, key=ratios.get, reverse=True)[: given.rows]:
            figures = (1000 * small[step].seconds, 1000 * large[step].seconds, large[step].size / 1000)
            print(
                f"  {step:<52}{ratios[step]:>6.1f}" + "".join(f"{one:>9,.0f}" for one in figures), flush=True
            )
        missed += [
            f"{step} ({axis})"
            for step, ratio in ratios.items()
            if ratio > _WORSE_THAN_LINEAR and large[step].seconds > _NOISE_SECONDS
        ]
    print("\nNot run")
    for reason, patterns in SKIPPED.items():
        print(f"  {'; '.join(patterns)}: {reason}")
    if missed:
        sys.exit(f"Worse than linear: {'; '.join(missed)}")


if __name__ == "__main__":
    main()
