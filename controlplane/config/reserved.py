"""The names of users and groups that nothing outside this server may give."""

import unicodedata


def is_reserved(name: str) -> bool:
    """Also true of a name that differs from one only by case, width, spaces or invisible characters."""
    letters = unicodedata.normalize("NFKC", name).casefold()
    plain = "".join(letter for letter in letters if letter.isprintable() and not letter.isspace())
    return plain == "admin" or plain.startswith("system:")
