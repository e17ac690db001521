"""Did doctors take up a new drug because their contacts had? A published logit, reproduced.

    python examples/doctors.py [FOLDER]

The folder, by default $SNAPEXPOSURE_DATA, holds doctors.parquet and doctors-contacts.parquet, which
docs/data.md describes. The data are Coleman, Katz and Menzel's, from the R package netdiffuseR,
whose vignette gives the share of contacts who had adopted a coefficient of 0.06835 (SE 0.36290).
"""

import os
import sys
from datetime import timedelta
from pathlib import Path

import numpy as np
import polars as pl
from scipy.special import expit

import snapexposure as sx

folder = Path(sys.argv[1] if len(sys.argv) > 1 else os.environ.get("SNAPEXPOSURE_DATA", "."))
if not (folder / "doctors.parquet").exists():
    print(f"There is no doctors.parquet in {folder}. Give the folder that holds it.")
    sys.exit()

# There is a row for each doctor and month, so a window of 31 days sees just the month before.
described = ["month", "at_risk", "city", "belief", "proage"]
usage = sx.usage_from_columns(folder / "doctors.parquet", ["adopted"], keep=described)
contacts = pl.read_parquet(folder / "doctors-contacts.parquet")
view = sx.ExposureView(usage).with_ties(contacts, window=timedelta(days=31))
features = sx.network_features(view, extra={"tie_exposure": sx.network.tie_exposure})

rows = (
    usage.to_frame()
    .join(features.to_frame().select("row", "tie_exposure"), on="row")
    .filter(pl.col("at_risk"), pl.col("month") > 1)
    .drop_nulls(described)
)
predictors = rows.select(
    "tie_exposure", "belief", "proage", "month", "city", proage_squared=pl.col("proage") ** 2
)
design = predictors.to_dummies(["month", "city"], drop_first=True).with_columns(constant=1)
design = design.to_numpy()

weights = np.zeros(design.shape[1])
for _ in range(20):  # Newton's method.
    chance = expit(design @ weights)
    covariance = np.linalg.inv((design.T * chance * (1 - chance)) @ design)
    weights += covariance @ design.T @ (rows["adopted"].to_numpy() - chance)

print(view)
print(
    f"Exposure, in {len(rows)} doctor-months: {weights[0]:.5f} (SE {covariance[0, 0] ** 0.5:.5f})"
)
