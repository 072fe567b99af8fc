"""The version of a stored checkpoint."""

# 2 added edit heads, and 3 upsampling, blanks and the shortlist. Earlier versions open unchanged.
FORMAT_VERSION = 3


def current_format(stored: int) -> int:
    """What a config that was read at version `stored` is saved as."""
    if stored > FORMAT_VERSION:
        raise ValueError(
            f"This checkpoint has format {stored} and this hf-nat reads up to {FORMAT_VERSION}. Upgrade hf-nat"
        )
    return FORMAT_VERSION
