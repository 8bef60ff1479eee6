"""Search by section, for English and Chinese, which also works on a site opened from disk."""
