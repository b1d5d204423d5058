"""The exceptions. A damaged source is none of these unless `strict` is set: see `DamageWarning`."""


class TracemillError(Exception):
    """The job could not be done."""


class ArgumentError(TracemillError, ValueError):
    """A name that does not exist, or a request that cannot be met."""


class FileError(TracemillError, OSError):
    """An input that was named, or an output, cannot be used."""


class NoSourceError(TracemillError):
    """The inputs hold no file of a known format."""


class DatasetError(TracemillError):
    """A dataset cannot be read or written as asked. The message names the remedy."""


class DamageError(TracemillError):
    """A strict scan met damage."""
