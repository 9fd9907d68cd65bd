"""Read what Keras's loaders, such as `image_dataset_from_directory`, note on their data sets."""

from typing import Any

from tfcvae._cvae.model.inputs import checked_names
from tfcvae._data.names import listed
from tfcvae._errors import InputError


def noted_on(dataset: object, name: str, *, through_maps: bool = False) -> Any:
    """Return an attribute of the data set, or None.

    `cache`, `prefetch` and their like drop it, so it is sought in the data set that they were
    given. The search stops at a `map`, which may have changed the labels, unless `through_maps`.
    """
    while dataset is not None and not hasattr(dataset, name):
        if hasattr(dataset, "_map_func") and not through_maps:
            return None
        dataset = getattr(dataset, "_input_dataset", None)
    return getattr(dataset, name, None)


def class_names_of(
    own: tuple[str, ...] | None, num_classes: int, *datasets: object
) -> tuple[str, ...] | None:
    """Return a model's `own` names, or else those of the data sets, which must agree.

    Keras numbers the folders that it finds, so one missing folder shifts all later labels.
    """
    noted = [names for each in datasets if (names := noted_on(each, "class_names"))]
    if not noted:
        return own
    first = checked_names(noted[0], num_classes) or ()
    for other in noted[1:]:
        if list(other) != list(noted[0]):
            raise InputError(
                f"One data set has the classes {listed(first)}, and the other {listed(other)}, so "
                "their labels mean different things. Give both the same folders."
            )
    if own and any(name in first and name != same for name, same in zip(own, first, strict=True)):
        raise InputError(
            f"The model's classes are {listed(own)}, but the data set numbers them as "
            f"{listed(first)}. Load it with class_names= in the model's order."
        )
    return tuple(own or first)
