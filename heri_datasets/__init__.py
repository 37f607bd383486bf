"""Heri-Graphs and its companion datasets, typed, aligned and checked."""
