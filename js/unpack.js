// Decodes version 1 of strokewise's packed format, which docs/formats.md specifies.

const TABLES =
  "....W^s[z~hhhs^.KI...... LIXkmnv~ a~sP6------- 2GH4)&&&&&&& +,-,/:3@H<B=97<6 " +
  "(*/1<BAHE<=5501+ (+66DABA;6600-,) 10*$ 1542,&% 3/47653-&% 3.20523520/& 01/124636452:0 " +
  "C/A0 G03.E/20 G14.3-10K02-2,31 D-.+,)+),(*),*/2G//*,*)).(*),*.0 22 31 66 D// 6/. " +
  "0//000///.--,++****9 -./0111//,-+***')()/ 0//201120./-,,,*++,7 A02--*+)((''- C,+))'''+";
const [FINENESS, STEP, COUNTS, MAJORS, THINNESSES, ANGLES] = [0, 1, 2, 4, 7, 12];
const [SOFTNESSES, OPACITIES, LUMAS, ORANGE] = [16, 19, 21, 24];
const { floor, ceil, min, max, round, sqrt, cos, sin, abs, PI } = Math;

const RADII = [13]; // In sixteenths of a cell.
for (let i = 0; i < 31; i++) RADII.push(floor((RADII[i] * 9) / 7) + 10);
const WEIGHTS = TABLES.split(" ").map((word) => [...word].map((c) => (c.charCodeAt() - 34) ** 2));

const check = (isGood) => {
  if (!isGood) throw Error("The packed picture is damaged, or from a later release");
};

// About what the earlier ellipses show at a cell.
function expectedColor(earlier, ground, x, y) {
  const seen = ground.map((level) => 256 * level);
  for (let i = 0; i < earlier.length; i++) {
    const under = earlier[i];
    const dx = x - under.x;
    const dy = y - under.y;
    if (12 * max(abs(dx), abs(dy)) > under.a) continue; // It has no weight.
    const u = ((16 * (dx * under.c + dy * under.s)) / under.a) | 0;
    const v = ((16 * (dy * under.c - dx * under.s)) / under.b) | 0;
    const weight = min(98304 - u * u - v * v, 65536) * under.percent;
    for (let axis = 0; weight > 0 && axis < 3; axis++)
      seen[axis] += (((256 * under.levels[axis] - seen[axis]) * weight) / 6553600) | 0;
  }
  return [(seen[0] + 256 * ground[0] + 256) >> 9, (seen[1] + 128) >> 8, (seen[2] + 128) >> 8];
}

export function unpack(packed) {
  if (typeof packed == "string") packed = [...atob(packed)].map((c) => c.charCodeAt());
  else check(packed.byteLength);
  const bytes = new Uint8Array(packed);
  check(bytes.length <= 4000);

  // The range decoder.
  let range = 1;
  let code = 0;
  let read = 0;
  const narrow = (start, weight) => {
    code -= range * start;
    for (range *= weight; range <= 2 ** 32; range *= 256) code = code * 256 + (bytes[read++] ?? 0);
    check(read <= bytes.length + 5);
  };
  const locate = (total) => {
    const point = floor(code / (range = floor(range / total)));
    check(point < total);
    return point;
  };
  const uniform = (count) => {
    const value = locate(count);
    narrow(value, 1);
    return value;
  };
  const choose = (weights) => {
    let total = 0;
    for (let i = 0; i < weights.length; i++) total += weights[i];
    const point = locate(total);
    let value = 0;
    let start = 0;
    while (start + weights[value] <= point) start += weights[value++];
    narrow(start, weights[value]);
    return value;
  };
  const tables = WEIGHTS.map((weights) => weights.slice());
  const number = (table) => {
    const weights = tables[table];
    const isOpen = (table >= COUNTS && table < ANGLES) || table >= LUMAS;
    for (let value = 0; ; ) {
      check(value < 4096);
      const symbol = choose(weights);
      weights[symbol] += 256;
      value += symbol;
      if (!isOpen || symbol < weights.length - 1) return value;
    }
  };
  narrow(0, 1);

  // The header.
  check(uniform(4) == 2);
  const shape = choose([4, 5, 3, 8, 3, 3, 2, 2, 2]);
  let wide = [1, 4, 3, 3, 2, 16, 9][shape];
  let tall = [1, 3, 4, 2, 3, 9, 16][shape];
  if (shape > 6) {
    let octave = 0;
    while (choose([7, 1])) check(++octave < 10);
    const side = (128 + uniform(128)) << octave;
    [wide, tall] = shape > 7 ? [128, side] : [side, 128];
  }
  const isTransparent = choose([15, 1]);
  const fineness = number(FINENESS);
  const across = (4 + (fineness % 4)) << ((fineness >> 2) + 2);
  const columns = max(floor(sqrt(floor((across * across * wide) / tall))), 1);
  const rows = max(floor(sqrt(floor((across * across * tall) / wide))), 1);
  const step = [2, 3, 4, 6, 8, 10, 13, 17][number(STEP)];
  const readColor = (expected, opacity) =>
    expected.map((level, axis) => {
      const natural = number(axis ? ORANGE + axis - 1 : LUMAS + opacity);
      level += (natural % 2 ? natural + 1 : 0 - natural) >> 1;
      check(abs(level) < 100);
      return level;
    });
  const toRGB = ([luma, orange, green]) =>
    [7 * orange - 3 * green, 6 * green, -7 * orange - 3 * green].map((tint) =>
      min(max(128 + ((step * (8 * luma + tint)) >> 2), 0), 255),
    );
  const ground = isTransparent ? [0, 0, 0] : readColor([0, 0, 0], 0);

  // The ellipses.
  const ellipses = [];
  const earlier = [];
  const cells = columns * rows;
  const unit = 1 + (cells >> 11);
  for (let layer = 0; layer < 3; layer++) {
    let count = unit * number(COUNTS + (unit > 1)) + uniform(unit);
    check(ellipses.length + count <= 2000);
    for (let cell = 0; count; count--) {
      let run;
      while (choose([count * (run = ceil((cells - cell) / (4 * count))), cells - cell - run]))
        cell += run;
      cell += uniform(run);
      const x = cell % columns;
      const y = floor(cell / columns);
      const major = number(MAJORS + layer);
      const minor = major - number(THINNESSES + min(floor(major / 3), 4));
      check(major < 32 && minor >= 0);
      const a = RADII[major];
      const b = RADII[minor];
      let turns = 0; // Of half a turn.
      if (a > b) {
        let bits = 2;
        while (bits < 6 && a - b > 9 << bits) bits++;
        turns = number(ANGLES + min(bits, 5) - 2);
        turns = (bits > 5 ? 2 * turns + uniform(2) : turns) / 2 ** bits;
      }
      const isSofter = number(SOFTNESSES + min(floor(minor / 3), 2));
      const opacity = number(OPACITIES + isSofter);

      const fainter = isTransparent && opacity > 1 ? uniform(8) : 0;
      const percent = [100, 72, 40, 55, 29, 21, 15, 10, 6, 3][opacity + fainter];
      const levels = readColor(expectedColor(earlier, ground, x, y), opacity);
      const c = round(256 * cos(turns * PI)) | 0;
      const s = round(256 * sin(turns * PI));
      earlier.push({ x, y, a, b, c, s, percent, levels });
      const softness = isSofter ? 0.75 : 0.3;
      const perCell = 16 - 8 * softness;
      ellipses.push({
        params: [x + 0.5, y + 0.5, a / perCell, b / perCell, 180 * turns, softness],
        color: toRGB(levels),
        alpha: percent / 100,
      });
    }
  }
  check(read >= bytes.length + 4);
  const side = (length) => max(round(length * (256 / max(wide, tall))), 1);
  const background = isTransparent ? null : toRGB(ground);
  return { width: side(wide), height: side(tall), columns, rows, background, ellipses };
}

// For each softness, the stops of its gradient, all but their colours.
const stopsOf = (softness) =>
  [1, 0.9, 0.78, 0.63, 0.37, 0.22, 0.1, 0]
    .map((t) => [round(1e3 - 1e3 * softness * t) / 1e3, round(1e3 * t * t * (3 - 2 * t)) / 1e3])
    .map(([offset, opacity]) => `<stop offset="${offset}" stop-opacity="${opacity}" stop-color="`);
const STOPS = [0.3, 0.75].map(stopsOf);

export function toSVG(packed) {
  const { width, height, columns, rows, background, ellipses } = unpack(packed);
  let svg = `<svg xmlns="http://www.w3.org/2000/svg" width="${width}" height="${height}" viewBox="0 0 ${columns} ${rows}" preserveAspectRatio="none">`;
  if (background) svg += `<path d="M0 0H${columns}V${rows}H0" fill="rgb(${background})"/>`;
  for (const { params: p, color, alpha } of ellipses) {
    // An id says all that its gradient holds, so SVGs in one page cannot clash.
    const kind = +(p[5] > 0.5);
    const id = (((10 + kind) << 24) + (color[0] << 16) + (color[1] << 8) + color[2]).toString(16);
    const end = `#${id.slice(1)}"/>`;
    svg += `<radialGradient id="${id}" gradientUnits="userSpaceOnUse" cx="0" cy="0" r="1">${STOPS[kind].join(end)}${end}</radialGradient>`;
    svg += `<circle r="1" transform="translate(${p[0]} ${p[1]}) rotate(${p[4]}) scale(${p[2].toFixed(2)} ${p[3].toFixed(2)})" fill="url(#${id})" fill-opacity="${alpha}"/>`;
  }
  return svg + "</svg>";
}

export const toDataURL = (packed) => "data:image/svg+xml;base64," + btoa(toSVG(packed));
