import numpy as np
import pandas as pd
import pytest
from hypothesis import HealthCheck, settings
from support import run_ok

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def plants():
    """A small table with a fraction, a signed whole number, categories and gaps."""
    rng = np.random.default_rng(0)
    rows = 300
    height = rng.uniform(0, 9, rows).round(2)
    depth = rng.integers(-40, 40, rows)
    soil = rng.choice(["clay", "loam", "sand"], rows)
    water = np.where(rng.random(rows) < 0.2, np.nan, rng.integers(0, 100, rows))
    kind = np.where(height > 6, "tree", np.where((depth < 0) ^ (soil == "sand"), "fern", "moss"))
    return pd.DataFrame(
        {"height": height, "depth": depth, "soil": soil, "water": water, "label": kind}
    )


@pytest.fixture(scope="session")
def plants_csv(plants, tmp_path_factory):
    path = tmp_path_factory.mktemp("plants") / "plants.csv"
    plants.to_csv(path, index=False)
    return path


@pytest.fixture(scope="session")
def built(plants_csv):
    """A design folder. Tests that change it take a copy."""
    folder = plants_csv.parent / "design"
    run_ok("build", plants_csv, "--luts", 90, "--no-verify", "-o", folder)
    return folder


@pytest.fixture(scope="session")
def noisy_csv(plants, tmp_path_factory):
    """Labels that no small design gets right, so that a budget is used up."""
    path = tmp_path_factory.mktemp("noisy") / "noisy.csv"
    odd = np.random.default_rng(0).random(len(plants)) < 0.3
    plants.assign(label=np.where(odd, np.roll(plants["label"], 1), plants["label"])).to_csv(
        path, index=False
    )
    return path
