"""Makes many distinct logs of one, since a dataset holds each content once."""

import struct
import zlib

# Of format 3.41, little-endian.
HEADER_BYTES = 1328
EXTENT_OFFSETS = range(32, 32 + 65 * 16, 16)
JOB_ID_OFFSET = 48


def with_job_id(log: bytes, job_id: int) -> bytes:
    inflater = zlib.decompressobj()
    job = bytearray(inflater.decompress(log[HEADER_BYTES:]))
    struct.pack_into("<q", job, JOB_ID_OFFSET, job_id)
    result = bytearray(log[:HEADER_BYTES] + zlib.compress(job) + inflater.unused_data)
    for at in EXTENT_OFFSETS:
        if offset := struct.unpack_from("<Q", log, at)[0]:
            struct.pack_into("<Q", result, at, offset + len(result) - len(log))
    return bytes(result)
