"""The sizes past which the IR raises LimitError."""

MAX_NESTING = 127
"""Blocks within blocks."""

MAX_TYPE_DEPTH = 64
"""Arrays, structs and pointers within one another."""

MAX_TYPE_SIZE = 2**32 - 1
"""Bytes in a type: offsets and strides are 32-bit."""

MAX_MEMBERS = 16383
"""Members of a struct. This and the limits below are those of SPIR-V."""

MAX_PARAMETERS = 255
MAX_CASES = 16383
MAX_COMPONENTS = 65532
"""Parts of a composite value, which is one instruction."""

MAX_GLOBALS = 65535
MAX_LOCALS = 524287
MAX_LOCATIONS = 4096
MAX_TEXT_BYTES = 65535
"""An entry point's name, a file name or a format string, in UTF-8."""
