"""Scores redaction on two files of cases: `python -m tests.bench.redaction WITH_SECRETS WITHOUT_SECRETS`.

The format is that of the files in tests/safety. A secret counts as removed when no six characters of it in a
row are left, and a look-alike as harmed when it changes at all.
"""

import argparse
from pathlib import Path

from gateway.safety.cleaning import Cleaner
from gateway.safety.invisible import strip_invisible
from tests.support.redaction_cases import MARKER, make, pieces, read_cases


def leaks(parts, cleaned):
    context, left = "\0".join(parts[::2]), MARKER.sub("\0", cleaned)
    fragments = (secret[at : at + 6] for secret in parts[1::2] for at in range(max(len(secret) - 5, 1)))
    return any(left.count(fragment) > context.count(fragment) for fragment in fragments)


def main():
    parser = argparse.ArgumentParser(prog="python -m tests.bench.redaction", description=__doc__)
    parser.add_argument("with_secrets", type=Path)
    parser.add_argument("without_secrets", type=Path)
    parser.add_argument("--seed", type=int, default=0, help="for the fake secrets")
    given = parser.parse_args()
    clean = Cleaner({}).clean

    secrets = [pieces(case, given.seed) for case in read_cases(given.with_secrets)]
    if unmarked := [parts[0] for parts in secrets if len(parts) == 1]:
        parser.error(f"This case marks no secret with ⟦ and ⟧: {unmarked[0]!r}")
    missed = [cleaned for parts in secrets if leaks(parts, cleaned := clean("".join(parts)))]
    alikes = [make(case, given.seed) for case in read_cases(given.without_secrets)]
    harmed = [(text, cleaned) for text in alikes if (cleaned := clean(text)) != strip_invisible(text)]

    for cleaned in missed:
        print(f"missed: {cleaned!r}")
    for text, cleaned in harmed:
        print(f"harmed: {text!r} became {cleaned!r}")
    removed = len(secrets) - len(missed)
    print(f"Removed {removed} of {len(secrets)} secrets ({removed / len(secrets):.1%}).")
    print(f"Harmed {len(harmed)} of {len(alikes)} look-alikes ({len(harmed) / len(alikes):.1%}).")


if __name__ == "__main__":
    main()
