"""The parts that talk to the runner. Nothing here is lit's API."""
