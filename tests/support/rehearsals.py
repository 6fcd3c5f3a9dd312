from functools import cache

from circuithunt.authoring.rehearsal import Rehearsal


@cache
def rehearse(chapter):
    return Rehearsal(chapter)
