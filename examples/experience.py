"""How taste changes with experience: python examples/experience.py [FILE]"""

import sys

import snapexposure as sx

if len(sys.argv) > 1:
    reviews = sx.read_reviews(sys.argv[1])
else:
    print("These reviews are simulated, with levels of experience planted in them.\n")
    reviews = sx.simulate_reviews(
        15_000, n_users=150, n_products=150, user_spread=0.5, active_share=0.5
    )

print(sx.evaluate_experience(reviews, schedules="calendar-learned"), end="\n\n")

train, test = reviews.split()
early = sx.fit_experience(train)
for name, history in [("Frozen", None), ("Live", reviews)]:
    errors = test.frame["rating"] - early.predict(test, history=history)
    print(f"{name} forecast of the latest ratings: mean squared error {(errors**2).mean():.3f}")

model = sx.fit_experience(reviews)
print("", model, sep="\n", end="\n\n")

tastes = model.acquired_tastes().select("product", "gain", "low", "high", "drift")
print("Gain most with experience", tastes.head(3), "Lose most", tastes.tail(3), sep="\n")

paths = model.paths()
user = paths["user"][0]
print(f"The path of {user!r}", paths.filter(user=user), sep="\n")
print("For them now", model.recommend(user, top=3), sep="\n")
print("For them as a beginner", model.recommend(user, top=3, level=0), sep="\n")

if reviews.audit.has_text:
    print("Wording by level", model.convention_use(sx.find_usage(reviews, ["cream"])), sep="\n")
