from . import tools  # noqa: F401  It must load the judges' C++ runtime before numpy loads the system's.
