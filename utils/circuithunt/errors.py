"""Errors whose messages are written for the user: they name the cause and the fix."""


class CircuitHuntError(Exception):
    """Something the user can put right. The command line prints it without a traceback."""


class RuleOfPlayError(CircuitHuntError):
    """A challenge's rule of play was broken, and the model refused."""
