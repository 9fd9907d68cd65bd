"""These classes say where a photo's parts were seen."""

from dataclasses import dataclass, field

from tfcvae._data.images.originals import Original
from tfcvae._explain.examples.photos import ExamplePhotos


@dataclass(frozen=True, kw_only=True)
class Region:
    """`box` is its left, top, right and bottom, in the upright original's pixels."""

    part: str
    points: float  # toward the prediction
    box: tuple[int, ...]
    name: str  # what `edit --name` calls the part, or else the same as `part`
    index: int = field(repr=False)  # its index among the run's parts

    def to_json(self) -> dict[str, object]:
        return {"part": self.part, "name": self.name, "points": self.points, "box": [*self.box]}


@dataclass(frozen=True, kw_only=True, eq=False)
class PhotoRegions:
    """This holds one photo's regions, strongest first, and what it takes to show them."""

    regions: tuple[Region, ...]
    places: tuple[tuple[Region, ...], ...]  # the strongest boxes, each with the parts seen in it
    height: int
    width: int
    original: Original | None
    example_photos: ExamplePhotos | None = field(repr=False)
    rival: str  # the runner-up, or a mistake's true class
    likest: int | None  # the index of that class's most similar example photo
