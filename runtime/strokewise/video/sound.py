"""Carries a video's sound into its drawing: as it is where the output can hold it."""

from collections.abc import Iterator
from typing import Any

from strokewise.formats.movies.encoded import pyav
from strokewise.support.errors import reason
from strokewise.video.clip import damaged
from strokewise.video.decoded import exact, origin_of

# What players take in each container, and the encoder for any other.
_KEPT = {"mp4": ("aac", "mp3", "mp3float", "ac3", "eac3", "alac"), "webm": ("opus", "vorbis")}
_ENCODERS = {"mp4": "aac", "webm": "libopus"}
RATE, CHANNEL_BITS = 48_000, 80_000
# By their channels. Opus takes no others, and FFmpeg mixes to them.
_LAYOUTS = {1: "mono", 2: "stereo", 6: "5.1", 8: "7.1"}


class Soundtrack:
    """It has a container of its own, since the picture's is read ahead on another thread."""

    def __init__(self, container: Any, name: str, file_format: str) -> None:
        self._container, self._name, self._format = container, name, file_format
        self._origin, self._reached = origin_of(container), 0.0
        self._steps: Iterator[None] = iter(())

    def add_to(self, container: Any) -> None:
        sources = [stream for stream in self._container.streams.audio if stream.codec_context]
        outputs = {source.index: self._output_for(source, container) for source in sources}
        if sources:
            self._steps = self._copy(sources, outputs, container)

    def copy_until(self, seconds: float) -> None:
        while self._reached < seconds and next(self._steps, False) is None:
            pass

    def _is_kept(self, source: Any) -> bool:
        return source.codec_context.name in _KEPT[self._format]

    def _output_for(self, source: Any, container: Any) -> Any:
        if self._is_kept(source):
            stream = container.add_stream_from_template(source)
        else:
            channels = source.codec_context.layout.nb_channels
            stream = container.add_stream(_ENCODERS[self._format], RATE)
            stream.codec_context.layout = _LAYOUTS.get(channels, "stereo")
            stream.codec_context.bit_rate = CHANNEL_BITS * stream.codec_context.layout.nb_channels
        if source.language:
            stream.metadata["language"] = source.language
        return stream

    def _copy(self, sources: list[Any], outputs: dict[int, Any], container: Any) -> Iterator[None]:
        av = pyav("sound")
        try:
            for packet in self._container.demux(sources):
                stream, tick = outputs[packet.stream.index], exact(packet.stream.time_base)
                if packet.pts is not None:
                    shift = round(self._origin / tick)
                    packet.pts, packet.dts = packet.pts - shift, packet.pts - shift
                    self._reached = float(packet.pts * tick)
                if not self._is_kept(packet.stream):
                    for frame in packet.decode():
                        container.mux(stream.encode(frame))
                elif packet.size:
                    packet.stream = stream
                    container.mux(packet)
                yield None
        except av.InvalidDataError as error:
            raise damaged(self._name, self._reached, f"its sound: {reason(error)}") from error
        for source in sources:
            if not self._is_kept(source):
                container.mux(outputs[source.index].encode(None))
