"""English stems, by Snowball: in C where PyStemmer is installed, and otherwise in Python."""

import snowballstemmer


def english_stem(word: str) -> str:
    # A stemmer must not be shared between threads, and costs little to make.
    return str(snowballstemmer.stemmer("english").stemWord(word))
