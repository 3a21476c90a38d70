"""The stages of the `auto` preset. docs/auto.md describes the method."""
