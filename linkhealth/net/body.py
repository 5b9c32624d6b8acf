"""Reads a body within its limits of bytes and time."""

import asyncio
import zlib
from collections.abc import AsyncIterable, Iterator

from httpx import Headers

from linkhealth.detect.html_page import looks_like_html
from linkhealth.domain.messages import message
from linkhealth.domain.reasons import Reason
from linkhealth.net.errors import CheckError
from linkhealth.net.request import FIRST_BYTES, PAGE_BYTES, RequestOptions, Sink

MOST_ENCODINGS = 2
_PIECE = 65_536
_ENOUGH_TO_JUDGE = 512
_ANY_HEADER = zlib.MAX_WBITS | 32  # gzip's or zlib's
_GZIP_MEMBER = b"\x1f\x8b"


class BodyReader:
    def __init__(self, options: RequestOptions, status: int, headers: Headers) -> None:
        self.head = b""
        self.whole = False
        self.sink: Sink | None = None
        self._options = options
        self._succeeded = 200 <= status < 300
        self._content_type = headers.get("content-type", "")
        self._encodings = headers.get("content-encoding", "").lower().replace(",", " ").split()
        self._limit = options.limit if self._succeeded else min(options.limit, PAGE_BYTES)
        self._size = 0
        self._is_html: bool | None = None

    @property
    def is_html(self) -> bool:
        if self._is_html is None:
            self._is_html = looks_like_html(self.head[:FIRST_BYTES], self._content_type)
        return self._is_html

    @property
    def has_enough(self) -> bool:
        """Whether the body can be judged even if the rest never comes."""
        return not self._succeeded or (not self._options.sink and len(self.head) >= _ENOUGH_TO_JUDGE)

    async def read(self, stream: AsyncIterable[bytes], deadline: asyncio.Timeout, timeout: float) -> None:
        """Read the body. This returns early, so that the caller hangs up, once the limit is passed."""
        loop = asyncio.get_running_loop()
        last_moment = (deadline.when() or 0) + timeout * (self._options.patience - 1)
        inflaters = self._inflaters() if self._succeeded or self._is_decodable else []
        async for raw in stream:
            if self._options.patience > 1:
                if loop.time() > last_moment:
                    raise CheckError(
                        Reason.TOO_LARGE, message("body_too_slow", seconds=timeout * self._options.patience)
                    )
                deadline.reschedule(loop.time() + timeout)
            for piece in self._inflated(raw, inflaters):
                if not self._take(piece):
                    return
                if self.sink:
                    await asyncio.sleep(0)  # a long document must not hold up other hosts
        self._choose_limit()
        self.whole = all(inflater.is_whole for inflater in inflaters)
        if self.sink and not self.whole:
            raise CheckError(Reason.CONNECTION, message("compressed_stream_cut"))

    def _take(self, piece: bytes) -> bool:
        self._size += len(piece)
        if self.sink:
            self._write_to_sink(piece)
            return True
        self.head += piece
        if self._is_html is None and self._size >= min(FIRST_BYTES, self._limit):
            self._choose_limit()
        if self._size > self._limit and not self.sink:
            self.head = self.head[: self._limit]
            return False
        return True

    def _choose_limit(self) -> None:
        """The first bytes show whether the body is HTML, and so how much of it to read."""
        if self.is_html:
            self._limit = PAGE_BYTES if self._options.sink else max(self._limit, PAGE_BYTES)
        elif self._options.sink and self._succeeded and not self.sink:
            self.sink = self._options.sink()
            self._write_to_sink(self.head)

    def _write_to_sink(self, piece: bytes) -> None:
        assert self.sink
        if self._size > self._limit:
            raise CheckError(Reason.TOO_LARGE, message("body_too_large", megabytes=self._limit // 1000000))
        self.sink.write(piece)

    @property
    def _is_decodable(self) -> bool:
        return not {"br", "zstd", "compress"} & set(self._encodings)

    def _inflaters(self) -> list["_Inflater"]:
        """As in browsers, a word that names no encoding is ignored."""
        if not self._is_decodable:
            raise CheckError(Reason.BAD_RESPONSE, message("unknown_encoding"))
        count = sum(encoding in ("gzip", "x-gzip", "deflate") for encoding in self._encodings)
        if count > MOST_ENCODINGS:
            raise CheckError(Reason.TOO_LARGE, message("too_many_encodings", count=count))
        return [_Inflater() for _ in range(count)]

    def _inflated(self, data: bytes, inflaters: list["_Inflater"]) -> Iterator[bytes]:
        if not inflaters:
            yield data
            return
        inflater, *inner = inflaters
        if inflater.taken > self._limit + _PIECE:  # endless input may inflate to nothing
            raise CheckError(Reason.TOO_LARGE, message("compressed_body_too_large"))
        for piece in inflater.inflate(data):
            yield from self._inflated(piece, inner)


class _Inflater:
    """Inflates in small pieces, since a few bytes can hold gigabytes. A stream that Range has cut short is no error."""

    def __init__(self) -> None:
        self.taken = 0
        self._zlib = zlib.decompressobj(_ANY_HEADER)

    @property
    def is_whole(self) -> bool:
        return self._zlib.eof or not self.taken

    def inflate(self, data: bytes) -> Iterator[bytes]:
        self.taken += len(data)
        try:
            while True:
                if self._zlib.eof:
                    if not data.startswith(_GZIP_MEMBER):  # as in browsers, other bytes after the end are ignored
                        return
                    self._zlib = zlib.decompressobj(_ANY_HEADER)
                piece = self._zlib.decompress(data, _PIECE)
                data = self._zlib.unused_data if self._zlib.eof else self._zlib.unconsumed_tail
                if not (piece or data):
                    return
                yield piece
        except zlib.error:
            raise CheckError(Reason.BAD_RESPONSE, message("wrong_encoding")) from None
