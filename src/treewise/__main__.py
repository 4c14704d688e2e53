"""`python -m treewise`."""

from treewise.cli import main

main()
