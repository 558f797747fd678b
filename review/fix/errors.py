"""The two ways in which fixing falls short."""


class Rejected(Exception):
    """One finding's fix is refused, whole. The message is a sentence for the user and for the next round."""


class Obstacle(Exception):
    """No fix can be tried or checked. It costs no round, and the run is incomplete."""
