"""Many runs over time: their store, the changes in them, and exports to other trackers."""
