"""The commands that read an archive: `cat`, `replay`, `index`, `pack`, `verify`, `completeness` and `patch`.

Begin with `reading.py`. It imports the rest of `cli`, `jobs` and `engine`."""
