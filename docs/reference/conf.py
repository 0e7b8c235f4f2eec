"""Sphinx's settings for the API reference, which `scripts/reference` builds."""

from sphinx.application import Sphinx

import spvfast

project, release = "spvfast", spvfast.__version__
extensions = ["sphinx.ext.autodoc"]
default_role = "code"
autodoc_default_options = {
    "members": True,
    "undoc-members": True,
    # Much of the API is inherited from private classes. What comes from Python's own is left out.
    "inherited-members": "int,tuple,BaseException,Enum,Flag,Mapping,Sequence",
}
toc_object_entries = False
suppress_warnings = ["ref.python"]  # Reflection and the IR have classes of the same name.


def is_left_out(_app: object, _what: str, _name: str, member: object, *_: object) -> bool | None:
    """The enums would be most of the page. And a variant, such as `NameKey.Type`, inherits itself without end."""
    is_variant = isinstance(member, type) and getattr(member, member.__name__, None) is member
    return True if is_variant or getattr(member, "__module__", None) == "spvfast.enums" else None


def setup(app: Sphinx) -> None:
    app.connect("autodoc-skip-member", is_left_out)
