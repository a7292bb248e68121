const byId = (id) => document.getElementById(id);
const { drawing, details } = JSON.parse(byId("data").textContent);
const { commands } = drawing;
const [width, height] = details.size;
const scale = [width / drawing.width, height / drawing.height];
const off = new Set();
const state = { shown: commands.length, selected: -1, view: "drawing", playing: false };

function newContext(w = width, h = height, canvas = document.createElement("canvas")) {
  Object.assign(canvas, { width: w, height: h });
  const context = canvas.getContext("2d", { willReadFrequently: true });
  return Object.assign(context, { lineCap: "round", lineJoin: "round" });
}

async function loadImage(src) {
  const image = Object.assign(new Image(), { src });
  await image.decode();
  return image;
}

// Shapes

async function loadVariant({ outline, mask }) {
  if (outline) return { path: new Path2D(outline) };
  const image = await loadImage(`data:image/png;base64,${mask}`);
  const stamp = newContext(image.width, image.height);
  stamp.drawImage(image, 0, 0);
  const pixels = stamp.getImageData(0, 0, image.width, image.height);
  for (let i = 0; i < pixels.data.length; i += 4) pixels.data[i + 3] = pixels.data[i];
  stamp.putImageData(pixels, 0, 0);
  const [w, h] = [image.width, image.height].map((n) => n / Math.max(image.width, image.height));
  const path = new Path2D();
  path.rect(-w / 2, -h / 2, w, h);
  return { path, stamp, box: [-w / 2, -h / 2, w, h] };
}

const variants = new Map();
for (const [name, basis] of Object.entries(drawing.bases ?? {})) {
  variants.set(name, await Promise.all(basis.variants.map(loadVariant)));
}

// The steps of the path basis. A code of 4 starts its gradient.
function pathOf(p) {
  const path = new Path2D();
  const steps = ["moveTo", "lineTo", "quadraticCurveTo", "bezierCurveTo"];
  let at = 0;
  for (let end; at < p.length && p[at] < 4; at = end) {
    if (p[at] === 0) path.closePath();
    path[steps[p[at]]](...p.slice(at + 1, (end = at + 1 + 2 * Math.max(p[at], 1))));
  }
  path.closePath();
  const [ends, change] = [p.slice(at + 1, at + 5), p.slice(at + 5)];
  const isShaded = ends[0] !== ends[2] || ends[1] !== ends[3];
  return { path, shade: isShaded ? { ends, change } : null };
}

function shapeOf({ basis, params }, index) {
  const p = details.numbers[index] ?? params;
  const path = new Path2D();
  if (variants.has(basis)) {
    const variant = variants.get(basis)[p[4]];
    const matrix = new DOMMatrix().translate(p[0], p[1]).rotate(p[3]).scale(p[2]);
    path.addPath(variant.path, matrix);
    return { ...variant, path, matrix };
  }
  if (details.verbs[basis] === "P") return pathOf(p);
  let x, y, pen, matrix, fade;
  // Each takes as many numbers as it has arguments.
  const verbs = {
    M: (toX, toY) => path.moveTo((x = toX), (y = toY)),
    L: (toX, toY) => path.lineTo((x = toX), (y = toY)),
    H: (toX) => verbs.L(toX, y),
    V: (toY) => verbs.L(x, toY),
    Q: (a, b, toX, toY) => path.quadraticCurveTo(a, b, (x = toX), (y = toY)),
    C: (a, b, c, d, toX, toY) => path.bezierCurveTo(a, b, c, d, (x = toX), (y = toY)),
    O: (cx, cy, r) => verbs.E(cx, cy, r, r),
    E: (cx, cy, rx, ry) => path.ellipse(cx, cy, rx, ry, 0, 0, 2 * Math.PI),
    B: (cx, cy, rx, ry) => path.rect(cx - rx, cy - ry, 2 * rx, 2 * ry),
    R: (turn) => (matrix = new DOMMatrix().translate(p[0], p[1]).rotate(turn).translate(-p[0], -p[1])),
    F: (softness) => (fade = { softness, frame: matrix.translate(p[0], p[1]).scale(p[2], p[3]) }),
    W: (penWidth) => (pen = Math.max(penWidth, 1e-6)),
  };
  const rest = [...p];
  const isInk = details.verbs[basis] === "IW";
  for (const verb of isInk ? `M${"L".repeat((p.length - 3) / 2)}W` : details.verbs[basis])
    verbs[verb](...rest.splice(0, verbs[verb].length));
  if (pen) path.lineTo(x + 1e-3, y); // A canvas skips a stroke of no length.
  else path.closePath();
  const placed = new Path2D();
  placed.addPath(path, matrix);
  return { path: placed, pen, isInk, fade };
}

const shapes = commands.map(shapeOf);
// In the canvas's pixels, with a margin for antialiasing.
const areas = details.boxes.map((box) =>
  box.map((value, i) =>
    Math.round(Math.min(Math.max(value * scale[i % 2] + (i < 2 ? -2 : 2), 0), details.size[i % 2])),
  ),
);
const hex = (color) => `#${color.map((level) => level.toString(16).padStart(2, "0")).join("")}`;

function paint(context, { path, pen, stamp, matrix, box, shade, isInk, fade }, levels, alpha) {
  const color = hex(levels);
  context.setTransform(scale[0], 0, 0, scale[1], 0, 0);
  context.globalAlpha = alpha;
  if (isInk) context.globalCompositeOperation = "multiply";
  if (stamp) {
    Object.assign(stamp, { globalCompositeOperation: "source-in", fillStyle: color });
    stamp.fillRect(0, 0, stamp.canvas.width, stamp.canvas.height);
    context.setTransform(context.getTransform().multiply(matrix));
    context.drawImage(stamp.canvas, ...box);
  } else if (pen) {
    Object.assign(context, { strokeStyle: color, lineWidth: pen }).stroke(path);
  } else if (fade?.softness) {
    const fillStyle = context.createRadialGradient(0, 0, 1, 0, 0, 1 - fade.softness);
    for (let t = 0; t <= 1; t += 1 / 16) fillStyle.addColorStop(t, `rgba(${levels},${t * t * (3 - 2 * t)})`);
    context.setTransform(context.getTransform().multiply(fade.frame));
    Object.assign(context, { fillStyle }).fillRect(-1, -1, 2, 2);
  } else if (shade) {
    const fillStyle = context.createLinearGradient(...shade.ends);
    fillStyle.addColorStop(0, color);
    fillStyle.addColorStop(1, `rgb(${levels.map((level, c) => level + shade.change[c])})`);
    Object.assign(context, { fillStyle }).fill(path);
  } else {
    Object.assign(context, { fillStyle: color }).fill(path);
  }
  context.resetTransform();
  context.globalAlpha = 1;
  if (isInk) context.globalCompositeOperation = "source-over";
}

// The two blends. Each has draw(context, count), and forget(index) for a command that was switched.

// Keeps the picture at even steps, so that scrubbing paints only the commands since the last.
function overBlend() {
  const step = Math.max(100, Math.ceil(commands.length / 32));
  const stages = [];
  const paintRange = (context, from, to, [x0, y0, x1, y1] = [0, 0, width, height]) => {
    for (let i = from; i < to; ++i) {
      const area = areas[i];
      if (off.has(i) || area[0] >= x1 || area[1] >= y1 || area[2] <= x0 || area[3] <= y0) continue;
      paint(context, shapes[i], commands[i].color, commands[i].alpha);
    }
  };
  const scratch = newContext();
  if (drawing.background) {
    Object.assign(scratch, { fillStyle: hex(drawing.background) }).fillRect(0, 0, width, height);
  }
  stages.push(scratch.getImageData(0, 0, width, height));
  return {
    // Only the command's own box changes, in each later stage.
    forget(index) {
      const [x0, y0, x1, y1] = areas[index];
      const [first, w, h] = [Math.floor(index / step), x1 - x0, y1 - y0];
      if (first >= stages.length || w <= 0 || h <= 0) return;
      scratch.putImageData(stages[first], 0, 0, x0, y0, w, h);
      for (let stage = first + 1; stage < stages.length; ++stage) {
        paintRange(scratch, (stage - 1) * step, stage * step, areas[index]);
        const { data } = scratch.getImageData(x0, y0, w, h);
        for (let y = 0; y < h; ++y) {
          stages[stage].data.set(data.subarray(4 * w * y, 4 * w * (y + 1)), 4 * ((y0 + y) * width + x0));
        }
      }
    },
    draw(context, count) {
      let stage = Math.min(Math.floor(count / step), stages.length - 1);
      context.putImageData(stages[stage], 0, 0);
      for (; (stage + 1) * step <= count; ++stage) {
        paintRange(context, stage * step, (stage + 1) * step);
        stages.push(context.getImageData(0, 0, width, height));
      }
      paintRange(context, stage * step, count);
    },
  };
}

// A canvas has no signed sum, so this keeps one, and adds or takes away only what has changed.
function addBlend() {
  const sum = new Float32Array(4 * width * height).map((_, i) => drawing.background[i % 4] ?? 255);
  const present = new Uint8Array(commands.length);
  const mask = newContext();
  const add = (index, sign) => {
    const [x0, y0, x1, y1] = areas[index];
    if (x1 <= x0 || y1 <= y0) return;
    mask.clearRect(x0, y0, x1 - x0, y1 - y0);
    paint(mask, shapes[index], [0, 0, 0], 1);
    const { data } = mask.getImageData(x0, y0, x1 - x0, y1 - y0);
    const { color, alpha } = commands[index];
    const [red, green, blue] = color.map((level) => (sign * alpha * (level - 128)) / 255);
    for (let y = y0, from = 3; y < y1; ++y) {
      for (let to = 4 * (y * width + x0), end = 4 * (y * width + x1); to < end; to += 4, from += 4) {
        sum[to] += data[from] * red;
        sum[to + 1] += data[from] * green;
        sum[to + 2] += data[from] * blue;
      }
    }
  };
  return {
    forget() {},
    draw(context, count) {
      present.forEach((was, i) => {
        present[i] = i < count && !off.has(i);
        if (present[i] !== was) add(i, present[i] - was);
      });
      context.putImageData(new ImageData(new Uint8ClampedArray(sum), width), 0, 0);
    },
  };
}

// The page

const blend = drawing.blend === "add" ? addBlend() : overBlend();
const picture = newContext(width, height, byId("picture"));
const overlay = newContext(width, height, byId("overlay"));
let original = null;
if (details.original) {
  const context = newContext();
  context.drawImage(await loadImage(details.original), 0, 0, width, height);
  original = context.getImageData(0, 0, width, height);
} else {
  for (const id of ["views", "view-key", "view-help"]) byId(id).remove();
}

function drawPicture() {
  if (state.view === "original") return picture.putImageData(original, 0, 0);
  blend.draw(picture, state.shown);
  if (state.view !== "residual") return;
  const pixels = picture.getImageData(0, 0, width, height);
  const [ours, theirs] = [pixels.data, original.data];
  for (let i = 0; i < ours.length; i += 4) {
    for (let c = i; c < i + 3; ++c) {
      ours[c] = 128 + ((theirs[c] - 128) * theirs[i + 3] - (ours[c] - 128) * ours[i + 3]) / 255;
    }
    ours[i + 3] = 255;
  }
  picture.putImageData(pixels, 0, 0);
}

const MOST_PARAMS = 40; // A path may have thousands.

function drawSelection() {
  const index = state.selected;
  const command = commands[index];
  overlay.resetTransform();
  overlay.clearRect(0, 0, width, height);
  const [before, after] = details.errors.slice(index, index + 2);
  const texts = command && {
    heading: `Command ${index + 1}${off.has(index) ? ", switched off" : ""}`,
    basis: command.basis,
    params: command.params.slice(0, MOST_PARAMS).join(", ") + (command.params.length > MOST_PARAMS ? ", ..." : ""),
    color: hex(command.color),
    alpha: command.alpha,
    removed: `${(before - after).toPrecision(3)} (${before.toFixed(2)} to ${after.toFixed(2)})`,
  };
  for (const id of ["heading", "basis", "params", "color", "alpha", "removed"]) {
    byId(id).textContent = texts?.[id] ?? (id === "heading" ? "Point at the picture" : "");
  }
  byId("swatch").style.background = texts?.color ?? "none";
  byId("toggle").textContent = off.has(index) ? "Switch on" : "Switch off";
  byId("toggle").disabled = !command;
  if (!command) return;
  const { path, pen } = shapes[index];
  overlay.setTransform(scale[0], 0, 0, scale[1], 0, 0);
  for (const [strokeStyle, pixels] of [["#000", 5], ["#ff0", 2.5]]) {
    Object.assign(overlay, { strokeStyle, lineWidth: (pen ?? 0) + pixels / scale[0] }).stroke(path);
  }
  if (!pen) return;
  Object.assign(overlay, { globalCompositeOperation: "destination-out", lineWidth: pen }).stroke(path);
  overlay.globalCompositeOperation = "source-over";
}

// Changes wait for the next frame, so a burst of events costs one drawing.
let waiting = false;
let pictureIsStale = true;
function update(changes, stale = "shown" in changes || "view" in changes) {
  Object.assign(state, changes);
  state.shown = Math.min(Math.max(state.shown, 0), commands.length);
  state.selected = Math.min(Math.max(state.selected, -1), state.shown - 1);
  pictureIsStale ||= stale;
  if (waiting) return;
  waiting = true;
  requestAnimationFrame(() => {
    if (pictureIsStale) drawPicture();
    waiting = pictureIsStale = false;
    drawSelection();
    byId("scrub").value = state.shown;
    byId("shown").textContent = `${state.shown} of ${commands.length}`;
    byId("play").textContent = state.playing ? "Pause" : "Play";
    for (const radio of document.getElementsByName("view")) radio.checked = radio.value === state.view;
  });
}

const probe = newContext(1, 1);
function commandAt({ offsetX, offsetY, target }) {
  const x = (offsetX / target.clientWidth) * drawing.width;
  const y = (offsetY / target.clientHeight) * drawing.height;
  return shapes.findLastIndex(({ path, pen }, i) => {
    const box = details.boxes[i];
    if (i >= state.shown || x < box[0] || y < box[1] || x > box[2] || y > box[3]) return false;
    if (!pen) return probe.isPointInPath(path, x, y);
    return Object.assign(probe, { lineWidth: pen }).isPointInStroke(path, x, y);
  });
}

function toggle(index) {
  if (index < 0) return;
  if (!off.delete(index)) off.add(index);
  blend.forget(index);
  update({}, true);
}

const restore = () => [...off].forEach(toggle);
const show = (shown) => update({ shown, selected: shown - 1, playing: false });

// Each second adds the same share, so the first commands can be seen one at a time.
let playback = 0;
function play() {
  cancelAnimationFrame(playback);
  if (state.playing) return update({ playing: false });
  const first = state.shown === commands.length ? 0 : state.shown;
  const start = performance.now();
  update({ playing: true, shown: first, selected: -1 });
  const advance = () => {
    if (!state.playing) return;
    const seconds = (performance.now() - start) / 1000;
    const shown = Math.floor((first + 5) * (commands.length / 5 + 2) ** (seconds / 8) - 5);
    update({ shown, playing: shown < commands.length });
    playback = requestAnimationFrame(advance);
  };
  advance();
}

const VIEWS = ["drawing", "original", "residual"];
const KEYS = {
  " ": play,
  ArrowLeft: (step) => show(state.shown - step),
  ArrowRight: (step) => show(state.shown + step),
  Home: () => show(0),
  End: () => show(commands.length),
  ArrowUp: (step) => update({ selected: state.selected + step }),
  ArrowDown: (step) => update({ selected: state.selected < 0 ? state.shown - 1 : state.selected - step }),
  x: () => toggle(state.selected),
  r: restore,
  v: () => original && update({ view: VIEWS[(VIEWS.indexOf(state.view) + 1) % 3] }),
};
addEventListener("keydown", (event) => {
  const action = KEYS[event.key] ?? KEYS[event.key.toLowerCase()];
  const own = event.key === " " ? "button" : event.key.startsWith("Arrow") ? "[type=radio]" : null;
  if (!action || event.ctrlKey || event.metaKey || event.altKey) return;
  if (own && event.target.matches?.(own)) return;
  event.preventDefault();
  action(event.shiftKey ? Math.ceil(commands.length / 100) : 1);
});
byId("overlay").onpointermove = (event) => update({ selected: commandAt(event) });
byId("overlay").onclick = (event) => toggle(commandAt(event));
byId("scrub").max = commands.length;
byId("scrub").oninput = (event) => show(Number(event.target.value));
byId("play").onclick = play;
byId("toggle").onclick = () => toggle(state.selected);
byId("restore").onclick = restore;
byId("views")?.addEventListener("change", (event) => update({ view: event.target.value }));
byId("method").textContent =
  "Error is the fall in RMSE when the command is painted, with all before it on, against " +
  (details.againstOriginal ? "the original." : "the finished drawing: no original was given.");
update({});
