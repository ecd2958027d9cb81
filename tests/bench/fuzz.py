"""Fuzzes each parser and way in for a while: `python -m tests.bench.fuzz --seconds 120 [TARGET…]`."""

import argparse
import logging
import random
import signal
import sys
import tempfile
import time
import traceback
from contextlib import suppress
from pathlib import Path

from gateway.app import open_services
from gateway.domain.errors import GatewayError
from gateway.settings import Settings
from tests.support.fuzzing import GROUPS, SETTINGS, open_target

_SLOW_SECONDS = 1


class _Raising(logging.Handler):
    """A tool logs its failure and answers politely. Here the failure itself is wanted."""

    def emit(self, record):
        if record.exc_info:
            raise record.exc_info[1]


def fuzz(name, seconds, seed):
    """Prints the first input for each place that fails, and returns how many places did."""
    rng, tried, places, began = random.Random(seed), 0, set(), time.process_time()
    with suppress(KeyboardInterrupt), tempfile.TemporaryDirectory() as folder:
        settings = Settings(home=f"{folder}/home", **SETTINGS)
        with (
            open_services(settings, notify=lambda line: None) as services,
            open_target(name, services, Path(folder)) as target,
        ):
            end = time.process_time() + seconds
            while (started := time.process_time()) < end:
                given, check = target(rng)
                tried += 1
                try:
                    check(given)
                    assert tried == 1 or time.process_time() - started < _SLOW_SECONDS, "slow"
                except GatewayError:
                    pass
                except Exception as error:
                    frames = traceback.extract_tb(error.__traceback__)
                    ours = [
                        one
                        for one in frames
                        if "site-packages" not in one.filename and "/lib/" not in one.filename
                    ]
                    if (
                        place := f"{type(error).__name__} at {ours[-1].filename}:{ours[-1].lineno}"
                    ) not in places:
                        places.add(place)
                        print(f"{name}: {place}: {str(error)[:100]!a}\n    {given!a:.1500}", flush=True)
    spent = time.process_time() - began
    print(f"{name}: {tried:,} inputs in {spent:.0f} s of CPU, {len(places)} findings", flush=True)
    return len(places)


def main():
    parser = argparse.ArgumentParser(prog="python -m tests.bench.fuzz", description=__doc__)
    parser.add_argument("targets", nargs="*", default=list(GROUPS), help=", ".join(GROUPS))
    parser.add_argument("--seconds", type=int, default=120, help="of CPU, for each target")
    parser.add_argument("--seed", type=int)
    given = parser.parse_args()
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # It ends one target, with its count.
    logging.getLogger("gateway").addHandler(_Raising())
    sys.exit(sum(fuzz(name, given.seconds, given.seed) for name in given.targets) > 0)


if __name__ == "__main__":
    main()
