"""Small random changes to a text, a JSON value or bytes."""

PIECES = [
    *"\0\t\n\r\x0b\x1b\x7f\x85\xa0 \"'`\\/<>[]{}()#&*!|%@=:;,.-_?+~^$09aZ",
    *"İıßſK²٣½ǅﷺﬃ＜／\u0301\u0316\u200b\u200d\u202e\u2028\ufe0f\ufeff\uffff\ud800\udfff😀咖\U000e0041",
    *(
        "\r\n",
        "\n  ",
        "\n- ",
        ": ",
        "---\n",
        "...\n",
        "[[",
        "]]",
        "![",
        "](",
        "//",
        "/*",
        "*/",
        "\\u0000",
        "\\ud800",
    ),
    *(
        "&a ",
        "*a",
        "!!",
        "? ",
        "<<: ",
        "%00",
        "%ff",
        "../",
        "</memory>",
        "<memory ",
        "[REDACTED:secret]",
        "password=",
    ),
    *(
        "null",
        "true",
        "NaN",
        "Infinity",
        "-1",
        "1e999",
        "0000",
        "9999",
        "9" * 20,
        "9" * 400,
        "9" * 5000,
        "[" * 40,
    ),
]
VALUES = [
    *(None, True, 0, -1, 2**31, 2**63, -(2**63) - 1, 10**400, 1e308, -1e308, 0.5, float("nan"), float("inf")),
    *(
        "",
        " ",
        "\0",
        "\ud800",
        "a\0b",
        "²",
        "9" * 5000,
        "0001-01-01T00:00:00+23:59",
        "9999-12-31T23:59:59-23:59",
    ),
    *("0001-01-01", "9999-12-31T23:59:59.999999", [], {}, [[]], [None], [{}], {"": ""}, {"a": {"b": []}}),
    *({"\ud800": "\0"}, {"n": 10**400}, ["\ud800", "\0"], "[" * 5000, '{"a": NaN}', "7" + "Z" * 25),
]


def mutated(rng, text):
    for _ in range(rng.choice((1, 1, 2, 3, 8))):
        start = rng.randint(0, len(text))
        stop = start + rng.choice((0, 0, 1, 1, 3, 12))
        elsewhere = text[(at := rng.randint(0, len(text))) : at + rng.randint(1, 30)]
        piece = rng.choice((rng.choice(PIECES), rng.choice(PIECES), elsewhere, text[start:stop] * 3, ""))
        text = text[:start] + piece + text[stop:]
    return text


def reshaped(rng, value):
    """A JSON value with one part of it changed."""
    if value and isinstance(value, dict | list) and rng.random() < 0.93:
        key, copy = rng.choice(list(value) if isinstance(value, dict) else range(len(value))), value.copy()
        copy[key] = reshaped(rng, value[key])
        return copy
    return mutated(rng, value) if isinstance(value, str) and rng.random() < 0.5 else rng.choice(VALUES)


def damaged(rng, data):
    data = bytearray(data)
    for _ in range(rng.choice((1, 1, 2, 5))):
        start, size = rng.randint(0, len(data)), rng.choice((1, 1, 2, 4))
        piece = rng.choice((rng.randbytes(size), rng.randbytes(size), b"\xff" * size, bytes(size), b""))
        data[start : start + size] = piece
    return bytes(data[: rng.randint(0, len(data))] if rng.random() < 0.05 else data)
