"""Peak memory of `train`, with default flags, on 3,000 generated photos of 1024 by 768."""

import numpy as np
from PIL import Image, ImageDraw

from benchmarks.datasets import train
from benchmarks.record import RUNS, save, sized

PHOTOS, SIZE = sized(3000, 45), (1024, 768)
SIDES = {"triangle": 3, "square": 4, "disc": 40}


def main() -> None:
    folder, random = RUNS / "photos", np.random.default_rng(0)
    for index in range(PHOTOS):
        name, sides = list(SIDES.items())[index % len(SIDES)]
        (folder / name).mkdir(parents=True, exist_ok=True)
        photo = Image.fromarray(random.integers(0, 140, (24, 32, 3), np.uint8)).resize(SIZE, 0)
        circle = (*random.uniform((350, 280), (674, 488)), random.uniform(170, 270))
        colour = tuple(random.integers(150, 256, 3).tolist())
        ImageDraw.Draw(photo).regular_polygon(circle, sides, random.uniform(0, 360), colour)
        photo.save(folder / name / f"{index}.jpg")
    trained = train(RUNS / "photos-run", "--data", folder)
    save("photos", str(PHOTOS), {key: trained[key] for key in ("peak_gb", "error", "epochs")})


if __name__ == "__main__":
    main()
