"""A dataset in other libraries' terms. Every view is made from `Dataset.columns`."""
