"""aimemory-vault. The commands are the public interface; these modules are internal."""

__version__ = "0.3.0"
