NOTE = "private to the helper"


def centre(scores):
    return scores.mean()
