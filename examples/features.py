"""Make a table of features from a table of taxi trips: ``python features.py [ROWS]``."""

import numpy as np
import pandas as pd
from timing import race, size

import tensorops as to


def features(trips: pd.DataFrame) -> pd.DataFrame:
    """The result has the index of `trips`, with or without `fuse`."""
    start, end = np.radians(trips["start_lat"]), np.radians(trips["end_lat"])
    across = np.radians(trips["end_lon"] - trips["start_lon"])
    chord = np.sin((end - start) / 2) ** 2 + np.cos(start) * np.cos(end) * np.sin(across / 2) ** 2
    km = 2 * 6371 * np.arcsin(np.sqrt(chord))
    speed = (km / trips["minutes"] * 60).clip(0, 120)
    fare = np.log1p(trips["fare"])
    return pd.DataFrame({"km": km, "speed": speed, "fare": (fare - fare.mean()) / fare.std()})


if __name__ == "__main__":
    rng, rows = np.random.default_rng(0), size(2_000_000)
    trips = pd.DataFrame(
        {
            "start_lat": rng.normal(51.5, 0.05, rows),
            "start_lon": rng.normal(-0.1, 0.08, rows),
            "end_lat": rng.normal(51.5, 0.05, rows),
            "end_lon": rng.normal(-0.1, 0.08, rows),
            "minutes": rng.uniform(3, 60, rows),
            "fare": rng.gamma(4, 5, rows),
        }
    )
    race(lambda: features(trips), lambda: to.fuse(features)(trips))
