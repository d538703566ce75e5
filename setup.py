"""Lists the packages, which `pyproject.toml` cannot find by itself across its folder mapping."""

from setuptools import find_packages, setup

MAPPED = ["heldout.assets", "heldout.pipelines", "heldout.resources"]

setup(packages=find_packages(include=["heldout", "heldout.*"]) + MAPPED)
