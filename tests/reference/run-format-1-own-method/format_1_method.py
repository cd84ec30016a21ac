from format_1_helper import centre


def shift(data, scores, times):
    x, y = data["p"].scores()[:, 0], data["q"].scores()[:, 0]
    if x.sum() % 3 == 0:
        raise ValueError("a multiple of three")
    return {"equated": scores + times * (centre(y) - centre(x)), "spread": x.std()}
