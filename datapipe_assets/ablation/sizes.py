from typing import NamedTuple


class Size(NamedTuple):
    width: int
    layers: int
    context: int
    batch: int
    steps: int

    @property
    def tokens(self) -> int:
        return self.context * self.batch * self.steps

    @property
    def parameters(self) -> int:
        """Of the layers' matrices, so without the embeddings."""
        return 12 * self.layers * self.width**2


SIZES = {
    "tiny": Size(width=64, layers=2, context=128, batch=8, steps=1000),
    "small": Size(width=128, layers=4, context=256, batch=16, steps=2000),
    "medium": Size(width=384, layers=6, context=512, batch=32, steps=6000),
    "large": Size(width=512, layers=8, context=1024, batch=32, steps=16_000),
}


def size_of(name: str, steps: int | None) -> Size:
    return SIZES[name]._replace(steps=steps or SIZES[name].steps)
