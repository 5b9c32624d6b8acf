"""Imports every module of the installed package, and so every library that they need."""

import importlib
import pkgutil

import linkhealth

SCRIPTS = ("linkhealth.__main__", "linkhealth.sql.env")  # importing these would run them

for module in pkgutil.walk_packages(linkhealth.__path__, "linkhealth."):
    if module.name not in SCRIPTS:
        importlib.import_module(module.name)
