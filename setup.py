"""Hand the facts in settings.ini to setuptools."""

from configparser import ConfigParser
from pathlib import Path

from setuptools import setup

parser = ConfigParser(interpolation=None)
parser.read(Path(__file__).with_name("settings.ini"), encoding="utf-8")
settings = parser["DEFAULT"]

setup(
    description=settings["description"],
    author=settings["author"],
    license_expression=settings["license"],
    packages=["tree"],
    package_data={"tree": settings["package_data"].split()},
    include_package_data=False,
    install_requires=settings["requirements"].split(),
    extras_require={extra: settings[f"{extra}_requirements"].split() for extra in ("dev", "spark", "dask", "duckdb")},
    entry_points={"console_scripts": settings["console_scripts"].split(), "nbdev": ["tree = tree._modidx:d"]},
)
