"""The installed command. It starts here, at the top layer, because `review` may not import `ci`."""

from ..review.commands.app import COMMANDS, run


def main() -> None:
    run({**COMMANDS, "ci": f"{__package__}.command"})
