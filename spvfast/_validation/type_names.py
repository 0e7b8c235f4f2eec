"""Short descriptions of types, for messages."""

from collections.abc import Callable

from ..enums import Op
from ..module import Module

_DEEPEST = 4


def describe_type(module: Module, id: int, name_of: Callable[[int], str], depth: int = 0) -> str:
    """A text such as "vec3<f32>". Structs, arrays and opaque types go by the name that `name_of` gives them."""
    definition = module.definition(id)
    if definition is None or depth > _DEEPEST:
        return name_of(id)

    def part(id: int) -> str:
        return describe_type(module, id, name_of, depth + 1)

    match definition.opcode, definition.operands:
        case Op.TypeVoid | Op.TypeBool, _:
            return "void" if definition.opcode is Op.TypeVoid else "bool"
        case Op.TypeInt, (width, is_signed):
            return f"{'i' if is_signed else 'u'}{width}"
        case Op.TypeFloat, (width,):
            return f"f{width}"
        case Op.TypeVector, (component, count):
            return f"vec{count}<{part(component)}>"
        case Op.TypeMatrix, (column, count):
            return f"mat{count}<{part(column)}>"
        case Op.TypePointer, (storage_class, pointee):
            return f"ptr<{getattr(storage_class, 'name', storage_class)}, {part(pointee)}>"
    return name_of(id)
