"""Regenerate the source that follows from the Khronos grammar: `python -m scripts.generate PREFIX`."""

import argparse
from pathlib import Path

from .codegen import enums, khronos, methods

ROOT = Path(__file__).parent.parent
OUTPUTS = {
    "spvfast/grammar/grammar.json": khronos.render_json,
    "spvfast/enums.pyi": enums.render_enums,
    "spvfast/_support/enum_names.py": enums.render_enum_names,
    "spvfast/_emit/core_methods.py": methods.render_core_methods,
    "spvfast/_emit/extended_methods.py": methods.render_extended_methods,
}


def generate(prefix: Path) -> dict[Path, str]:
    """The right text of each generated file."""
    grammar = khronos.read_grammar(prefix)
    return {ROOT / name: render(grammar) for name, render in OUTPUTS.items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("prefix", type=Path, help=f"where SPIRV-Headers {khronos.COMMIT} is installed")
    for path, text in generate(parser.parse_args().prefix).items():
        path.write_text(text, encoding="utf-8", newline="\n")


if __name__ == "__main__":
    main()
