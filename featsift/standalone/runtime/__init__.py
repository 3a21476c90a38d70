"""The functions that exported source calls. Each that it needs is copied into it as it stands here.

So they import only the standard library and each other, no two have one name, and their
docstrings are for the reader of that source.
"""
