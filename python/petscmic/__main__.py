"""Runs a script as it is, with petscmic standing in for its solvers."""

import argparse
import runpy
import sys
from pathlib import Path

from . import LIBRARY, enable

parser = argparse.ArgumentParser(
    prog="python -m petscmic",
    description=__doc__,
    epilog=f'For other programs of the same PETSc: export PETSC_OPTIONS="-dll_append {LIBRARY} -petscmic_all"',
    formatter_class=argparse.RawDescriptionHelpFormatter,
)
parser.add_argument("--summary", action="store_true", help="say at the end what each solver asked for, and what ran")
parser.add_argument("command", nargs=argparse.REMAINDER, metavar="script [argument ...]")
args = parser.parse_args()
if not args.command or not Path(args.command[0]).is_file():
    parser.error(f"there is no file {args.command[0]}" if args.command else "name a script")
enable(summary=args.summary)
sys.argv = args.command
sys.path[0] = str(Path(sys.argv[0]).resolve().parent)
runpy.run_path(sys.argv[0], run_name="__main__")
