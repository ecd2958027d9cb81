"""Reads the case files in tests/safety, and makes their fake secrets at run time."""

import random
import re
import string
from pathlib import Path

B62 = string.ascii_letters + string.digits
ALPHABETS = {
    "b62": B62,
    "url": B62 + "-_",
    "b64": B62 + "+/",
    "hex": "0123456789abcdef",
    "num": string.digits,
    "b32": string.ascii_uppercase + "234567",
    "low": string.ascii_lowercase + string.digits + "-_",
    "b36": string.ascii_lowercase + string.digits,
    "age": "QPZRY9X8GF2TVDW0S3JN54KHCE6MUA7L",
}
MARKER = re.compile(r"\[REDACTED:[\w-]+\]")


def read_cases(path):
    lines = Path(path).read_text(encoding="utf-8").splitlines()
    return [line.replace("⏎", "\n") for line in lines if line and not line.startswith("# ")]


def make(shape, seed=0):
    """Replace each `<hex32>` and the like with so many random characters of that alphabet."""
    rng = random.Random(f"{shape}{seed}")
    return re.sub(
        rf"<({'|'.join(ALPHABETS)})(\d+)>",
        lambda m: "".join(rng.choices(ALPHABETS[m[1]], k=int(m[2]))),
        shape,
    )


def pieces(case, seed=0):
    """Context and secrets in turn, with PW, KEY and HEX in a secret replaced by fakes."""
    rng = random.Random(f"{case}{seed}")

    def run(alphabet, length):
        return "".join(rng.choices(alphabet, k=length))

    made = {
        "PW": lambda: run("bcdfghklm", 5) + run("23456789", 2) + run(string.ascii_letters, 3),
        "KEY": lambda: "k3Z" + run(B62, 25),
        "HEX": lambda: "a1" + run(ALPHABETS["hex"], 30),
    }
    parts = re.split("[⟦⟧]", case)
    parts[1::2] = [
        re.sub("PW|(?<!SECRET-)(?<!PRIVATE )KEY|HEX", lambda m: made[m[0]](), one) for one in parts[1::2]
    ]
    return [make(part, f"{seed} {number}") for number, part in enumerate(parts)]
