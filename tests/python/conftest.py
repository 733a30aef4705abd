from hypothesis import HealthCheck, settings

# The same examples on every run, and no verdict that depends on the clock.
settings.register_profile(
    "repeatable",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=25,
    suppress_health_check=[HealthCheck.too_slow],
)
# pytest --hypothesis-profile=search looks further afield.
settings.register_profile(
    "search", settings.get_profile("repeatable"), derandomize=False, max_examples=200
)
settings.load_profile("repeatable")
