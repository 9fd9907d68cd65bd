"""The signs of novelty, other than a table's ties. A new one needs a line here, and a twin."""

from tfcvae._novelty.signs.base import Sign
from tfcvae._novelty.signs.distance import ClassDistance
from tfcvae._novelty.signs.network import CodeDistance, ReconstructionError
from tfcvae._novelty.signs.patches import StrangePatches
from tfcvae._novelty.signs.words import FewClassWords, UnknownWords

SIGNS: dict[str, type[Sign]] = {
    sign.name: sign
    for sign in (
        ReconstructionError,
        CodeDistance,
        ClassDistance,
        UnknownWords,
        FewClassWords,
        StrangePatches,
    )
}
