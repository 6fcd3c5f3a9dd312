"""What each exercise asks and how it is scored, and the checks a learner sees."""
