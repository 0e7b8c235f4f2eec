from ..objects.module import ModuleBase

def module_text(
    module: ModuleBase,
    friendly_names: bool,
    indent: bool,
    header: bool,
    offsets: bool,
    color: bool,
    handle_unknown: bool,
    comment: bool,
    nested_indent: bool,
) -> str: ...
def instruction_text(module: ModuleBase, index: int) -> str: ...
def id_names(module: ModuleBase) -> dict[int, str]: ...
