"""Average the humidity of a month of weather maps with Dask: ``python dask_job.py [SIDE]``."""

import dask.array as da
import numpy as np
from timing import race, size

import tensorops as to


def vapour_pressure(celsius: da.Array) -> da.Array:
    return 6.112 * np.exp(17.62 * celsius / (243.12 + celsius))


def humidity(temperature: da.Array, dew_point: da.Array) -> da.Array:
    """It is elementwise, so the fused function makes one task for each chunk."""
    ratio = vapour_pressure(dew_point - 273.15) / vapour_pressure(temperature - 273.15)
    return np.clip(100 * ratio, 0, 100)


if __name__ == "__main__":
    rng, side = da.random.default_rng(0), size(700)
    shape, chunks = (30, side, side), (3, side, side)
    temperature = rng.uniform(270, 310, shape, chunks=chunks).persist()
    dew_point = (temperature - rng.uniform(0, 15, shape, chunks=chunks)).persist()
    race(
        lambda: humidity(temperature, dew_point).mean(axis=0).compute(),
        lambda: to.fuse(humidity)(temperature, dew_point).mean(axis=0).compute(),
    )
