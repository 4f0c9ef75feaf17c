# SPDX-License-Identifier: BSD-3-Clause

"""RFC 2544 throughput and latency, measured from outside. docs/rfc2544.md describes it."""


class RunError(Exception):
    """The run cannot go on. The message is for the user."""

    status = 1


class InputError(RunError):
    """An option or a file is wrong."""

    status = 2
