"""Text from a module or a file name, made safe to show."""


def printable(text: object) -> str:
    """Spell out control characters, and bytes that are not UTF-8, as escapes."""
    return "".join(character if character.isprintable() else ascii(character)[1:-1] for character in str(text))
