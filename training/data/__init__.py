"""Making and reading a data folder. A prepared or cached one is read without SimpleITK."""

from .dataset import Dataset

__all__ = ["Dataset"]
