"""The version of a stored checkpoint."""

# 2 added edit heads, and the switches of a CMLM that started from Marian. Version 1 opens unchanged.
FORMAT_VERSION = 2


def current_format(stored: int) -> int:
    """What a config that was read at version `stored` is saved as."""
    if stored > FORMAT_VERSION:
        raise ValueError(
            f"This checkpoint has format {stored} and this hf-nat reads up to {FORMAT_VERSION}. Upgrade hf-nat"
        )
    return FORMAT_VERSION
