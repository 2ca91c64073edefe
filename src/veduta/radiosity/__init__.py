"""Radiosity: diffuse light baked into a scene's surfaces, and form factors."""

from veduta.radiosity.api import bake_radiosity, form_factors
from veduta.radiosity.factors import FormFactors

__all__ = ["FormFactors", "bake_radiosity", "form_factors"]
