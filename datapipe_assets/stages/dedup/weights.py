import polars as pl

# FineWeb-2's repeats, by the least size of cluster. What has a thousand copies is mostly boilerplate.
_REPEATS = {1000: 1, 100: 8, 5: 5, 3: 3, 2: 2}


def weight_of(cluster_size: pl.Expr, is_copy: pl.Expr, mode: str) -> pl.Expr:
    """How often, on average, a kept document is packed."""
    if mode == "soft":
        # A cluster of n weighs √n. Its survivor takes a whole 1 of that, since chance alone could drop every member.
        return pl.when(is_copy).then(1 / (cluster_size.sqrt() + 1)).otherwise(1.0)
    repeats = _REPEATS if mode == "rehydrate" else {}
    return pl.coalesce(*(pl.when(cluster_size >= least).then(float(n)) for least, n in repeats.items()), pl.lit(1.0))
