"""Radiosity."""
