"""Tell a `CVAE` from other things without starting TensorFlow."""

import sys


def is_a_cvae(thing: object) -> bool:
    """None can exist until its module has been imported."""
    module = sys.modules.get(f"{__package__}.cvae")
    return module is not None and isinstance(thing, module.CVAE)
