"""`fit_frames` beside fitting each frame alone, drift over a long shot, and the command's speed."""

import itertools
import sys
import time

import av
import numpy as np
from PIL import Image

import strokewise
from benchmarks import measure
from benchmarks.clips import flicker, made_clip, survival

ENGINE = strokewise.Engine(threads=1)
COUNT = 300


def clip_paths():
    if not (paths := sorted((measure.DATA / "video").glob("*.mp4"))):
        sys.exit(f"no clips in {measure.DATA / 'video'}; set STROKEWISE_DATA")
    return paths


def measured(frames, draw):
    start = time.process_time()
    drawings = list(draw(frames))
    ms = 1000 * (time.process_time() - start) / len(frames)
    pictures = (np.asarray(drawing.render()) for drawing in drawings)
    return drawings, np.array([np.mean([d.error for d in drawings]), flicker(frames, pictures), ms])


def clip_rows():
    for path, most in itertools.product(clip_paths(), (90, None)):
        with av.open(path) as container:
            decoded = itertools.islice(container.decode(video=0), most)
            frames = [frame.to_ndarray(format="rgb24") for frame in decoded]
        _, alone = measured(frames, lambda all: (ENGINE.fit(f, count=COUNT) for f in all))
        drawings, ours = measured(frames, lambda all: ENGINE.fit_frames(all, count=COUNT))
        shares = np.array([survival(*pair) for pair in itertools.pairwise(drawings)])
        figures = (f"{a:.2f} / {b:.2f} = {a / b:.3f}" for a, b in zip(ours, alone, strict=True))
        living = f"{shares[shares > 0].mean():.1%} ({shares[shares > 0].min():.1%})"
        yield path.stem, len(frames), *figures, living, np.count_nonzero(shares == 0)


def clips():
    measure.print_table(
        f"{COUNT} triangles: `fit_frames` / each frame alone",
        ["Clip", "Frames", "Error", "Flicker", "ms a frame", "Living on (least)", "Cuts"],
        clip_rows(),
    )


def drift_rows():
    photos = [Image.fromarray(measure.read(path)) for path in measure.image_paths("kodak")]
    frames, again = itertools.tee(made_clip(photos, (480, 270), pan=0.003, zoom=0.003))
    pairs, next_id = zip(again, ENGINE.fit_frames(frames, count=COUNT), strict=False), 0
    for first in range(0, 5000, 1000):
        errors = []
        for frame, drawing in itertools.islice(pairs, 0, 1000, 25):
            errors.append((drawing.error, ENGINE.fit(frame, count=COUNT).error))
        ours, alone = np.mean(errors, axis=0)
        born, next_id = drawing.ids.max() - next_id, drawing.ids.max()
        yield f"{first:,} on", f"{ours:.2f} / {alone:.2f} = {ours / alone:.3f}", f"{born:,}"


def drift():
    measure.print_table(
        "One shot of 5,000 frames that pans and zooms, sampled every 25",
        ["Frames", "Error", "New commands"],
        drift_rows(),
    )


def command_rows():
    measure.OUT.mkdir(parents=True, exist_ok=True)
    for path, suffix in itertools.product(clip_paths(), ("mp4", "webm", "gif", "webp", "jsonl")):
        with av.open(path) as container:
            stream = container.streams.video[0]
            plays = stream.duration * stream.time_base.numerator / stream.time_base.denominator
        output = measure.OUT / f"{path.stem}.{suffix}"
        seconds, peak = measure.run_command("video", path, "-n", str(COUNT), "-o", output)
        sizes = f"{peak:.0f}", f"{output.stat().st_size / 1e6:.1f}"
        yield path.stem, suffix, f"{plays:.2f}", f"{seconds:.2f}", *sizes


def command():
    measure.print_table(
        f"`strokewise video -n {COUNT}`, from start to exit",
        ["Clip", "Output", "It plays, s", "It takes, s", "Memory, MB", "File, MB"],
        command_rows(),
    )


if __name__ == "__main__":
    measure.run_parts(__doc__, {"clips": clips, "drift": drift, "command": command})
