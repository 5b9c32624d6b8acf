"""The use cases. Commands, flows, pages and the Python API all call these."""
