from ...module import Module

def link_modules(
    modules: tuple[Module, ...],
    labels: tuple[str, ...],
    version: int,
    create_library: bool,
    allow_partial_linkage: bool,
) -> Module: ...
