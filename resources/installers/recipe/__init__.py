"""Builds the offline installers. `resources/installers/build` fetches the tools and runs it."""
