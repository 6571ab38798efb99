"""Helpers that the worker calls inside the program's process. Not a public interface."""
