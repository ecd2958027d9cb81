"""User names: which are allowed, and how a typed one is matched."""

import re
import unicodedata

from gateway.accounts.records import User
from gateway.accounts.sql import users
from gateway.db.database import Transaction
from gateway.domain.text import normalized

LONGEST_NAME = 64


def user_name(text: str) -> str:
    """Normalise a typed name. Phones capitalise the first letter, and add a space after a word."""
    return normalized("NFKC", text).strip().replace("İ", "i").lower()


def find_user(tx: Transaction, text: str) -> User | None:
    name = user_name(text)
    return users.named(tx, name) if is_user_name(name) else None


def is_user_name(name: str) -> bool:
    letters = "".join(character for character in name if not unicodedata.category(character).startswith("M"))
    return len(name) <= LONGEST_NAME and bool(re.fullmatch(r"\w[\w.+@-]*", letters))
