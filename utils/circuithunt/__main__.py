"""`python -m circuithunt`."""

from circuithunt.cli import main

if __name__ == "__main__":
    main()
