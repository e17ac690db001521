"""Who adopts a convention next?

    python examples/adoption.py [FILE]

Without a file it runs on a simulated log.
"""

import sys
from datetime import timedelta

import polars as pl

import snapexposure as sx

if len(sys.argv) > 1:
    reviews = sx.read_reviews(sys.argv[1])
else:
    print("No file was given, so these reviews are simulated.")
    reviews = sx.simulate_reviews()
usage = sx.find_usage(reviews, ["cream", "grass", "skunk"])

scores = sx.evaluate_adoption(usage)
print(scores, scores.conversions(), sep="\n\n")
print("\nPR-AUC that the extended model gains on the SVM; the last row is the mean:")
print(scores.differences().filter(against="svm"))

print("\nThe test reviews that the extended model thought likeliest to say 'cream':")
likeliest = scores.predictions(convention="cream", model="extended").top_k(3, by="probability")
print(likeliest.join(reviews.frame.select("row", "user", "product"), on="row"))

model = sx.fit_adoption(usage)
latest = reviews.frame.row(-1, named=True)
print("\nIf the latest reviewer came back to that product a day later:")
print(model.predict(usage, user=latest["user"], product=latest["product"]))
print("\nWho has never written 'cream', but is likeliest to:")
print(model.rank_users(usage, "cream", product=latest["product"], top=5))

recent = sx.ExposureView(usage).where(pl.col("gap") <= timedelta(days=30))
print("\nIf only the past month exposes a review:")
print(sx.evaluate_adoption(recent, models=["svm", "extended"]))
