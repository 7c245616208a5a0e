"""From the `tests` of a config to the cases of a plan: read, merged with their defaults, filtered and expanded."""
