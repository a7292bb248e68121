"""Carries a video's sound into its drawing: as it is where the output can hold it."""

import math
from collections.abc import Iterator
from fractions import Fraction
from typing import Any

from strokewise.formats.movies.encoded import pyav
from strokewise.support.errors import reason
from strokewise.video.clip import damaged
from strokewise.video.decoded import JUMP_SECONDS, exact, origin_of

# What players take in each container, and the encoder for any other.
_KEPT = {"mp4": ("aac", "mp3", "mp3float", "ac3", "eac3", "alac"), "webm": ("opus", "vorbis")}
_ENCODERS = {"mp4": "aac", "webm": "libopus"}
LEAST_MP3_RATE = 16_000  # MP4 holds none lower.
# In seconds. Less drift is not heard, and a packet so near the last would have its time in WebM.
DRIFT_SECONDS, LEAST_GAP = 0.06, 0.001
RATE, CHANNEL_BITS = 48_000, 80_000
# By their channels. Opus takes no others, and FFmpeg mixes to them.
_LAYOUTS = {1: "mono", 2: "stereo", 6: "5.1", 8: "7.1"}


class Soundtrack:
    """It has a container of its own, since the picture's is read ahead on another thread."""

    def __init__(self, container: Any, name: str, file_format: str) -> None:
        self._container, self._name, self._format = container, name, file_format
        self._reached, self._steps = 0.0, iter(list[float]())

    def add_to(self, container: Any) -> None:
        sources = [stream for stream in self._container.streams.audio if stream.codec_context]
        tracks = {
            source.index: (_Copied if self._can_copy(source) else _Encoded)(
                source, container, self._format
            )
            for source in sources
        }
        if sources:
            self._steps = self._carry(sources, tracks, container)

    def copy_until(self, seconds: float) -> None:
        while self._reached < seconds:
            self._reached = next(self._steps, math.inf)

    def _can_copy(self, source: Any) -> bool:
        coder = source.codec_context
        is_too_low = coder.name.startswith("mp3") and coder.sample_rate < LEAST_MP3_RATE
        return coder.name in _KEPT[self._format] and not is_too_low

    def _carry(self, sources: list[Any], tracks: dict[int, Any], output: Any) -> Iterator[float]:
        av = pyav("sound")
        try:
            for packet in self._container.demux(sources):
                track = tracks[packet.stream.index]
                output.mux(track.packets_for(packet))
                yield float(track.reached)
        except av.InvalidDataError as error:
            raise damaged(self._name, self._reached, f"its sound: {reason(error)}") from error


class _Track:
    def __init__(self, source: Any, stream: Any) -> None:
        self.stream, self.reached = stream, Fraction(-1)
        self._tick, self._shift = exact(source.time_base), -origin_of(source.container)
        stream.disposition = source.disposition
        if source.language:
            stream.metadata["language"] = source.language

    def seconds(self, time: int | None) -> Fraction:
        """Where its times jump back, it carries on, as the picture does."""
        if time is None:
            return max(self.reached, Fraction(0))
        if self.reached - (time * self._tick + self._shift) > JUMP_SECONDS and self.reached > 0:
            self._shift = self.reached - time * self._tick
        return time * self._tick + self._shift


class _Copied(_Track):
    def __init__(self, source: Any, container: Any, _format: str) -> None:
        super().__init__(source, container.add_stream_from_template(source))
        self._last = -math.inf

    def packets_for(self, packet: Any) -> list[Any]:
        start = self.seconds(packet.pts)
        if not packet.size or start < self._last + LEAST_GAP:
            return []
        self._last, self.reached = float(start), start + (packet.duration or 0) * self._tick
        packet.pts = packet.dts = round(start / self._tick)
        packet.stream = self.stream
        return [packet]


class _Encoded(_Track):
    def __init__(self, source: Any, container: Any, file_format: str) -> None:
        super().__init__(source, container.add_stream(_ENCODERS[file_format], RATE))
        coder = self.stream.codec_context
        coder.layout = _LAYOUTS.get(source.codec_context.layout.nb_channels, "stereo")
        coder.bit_rate = CHANNEL_BITS * coder.layout.nb_channels
        self._av, self._has_begun = pyav("sound"), False
        self._resamplers: dict[object, Any] = {}  # A broadcast changes its format as it goes.

    def packets_for(self, packet: Any) -> list[Any]:
        try:
            frames = packet.decode()
        except self._av.InvalidDataError:
            if self._has_begun:
                raise
            return []  # A recording may start within a packet.
        packets = [each for frame in frames for each in self._encoded(frame)]
        return packets if packet.size else packets + self.stream.encode(None)

    def _encoded(self, frame: Any) -> Iterator[Any]:
        coder, start = self.stream.codec_context, self.seconds(frame.pts)
        if start < self.reached - DRIFT_SECONDS:
            return
        if start > self.reached + DRIFT_SECONDS or not self._has_begun:
            self.reached, self._has_begun = start, True
        if (kind := (frame.format.name, frame.layout.name, frame.rate)) not in self._resamplers:
            self._resamplers[kind] = self._av.AudioResampler(coder.format, coder.layout, RATE)
        frame.pts = None
        for part in self._resamplers[kind].resample(frame):
            part.pts, part.time_base = round(self.reached * RATE), Fraction(1, RATE)
            self.reached += Fraction(part.samples, RATE)
            yield from self.stream.encode(part)
