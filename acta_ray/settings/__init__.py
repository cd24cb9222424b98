"""Hydra's composition, validated once into frozen values."""
