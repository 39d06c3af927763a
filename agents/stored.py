"""What the readers of stored files say of one that they cannot open."""

from pydantic import ValidationError


class NewerFormatError(ValueError):
    """Takes the file's path."""

    def __str__(self) -> str:
        return f"{self.args[0]} is from a newer trigon-env: upgrade to open it"


def first_fault(error: ValidationError) -> str:
    first = error.errors()[0]
    return f"{'.'.join(map(str, first['loc']))}: {first['msg']}"
