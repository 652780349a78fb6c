"""Prints the folder under a prefix in which this Python looks for modules, or would if it were installed there."""

import site
import sys
import sysconfig

prefix = sys.argv[1]
searched = [folder for folder in site.getsitepackages() if folder.startswith(f"{prefix}/lib/")]
print(searched[0] if searched else sysconfig.get_path("purelib", "posix_prefix", {"base": prefix}))
