/** The bytes that `strokewise.pack` gave, or those as base64, which is what a manifest holds. */
export type Packed = string | Uint8Array | ArrayBuffer;

/** Red, green and blue, from 0 to 255. */
export type Color = [number, number, number];

export interface Ellipse {
  /** In cells: cx, cy, rx, ry. Then degrees clockwise, and the share of each radius that fades. */
  params: [number, number, number, number, number, number];
  color: Color;
  alpha: number;
}

export interface Picture {
  /** Its own shape, with a long side of 256. */
  width: number;
  height: number;
  /** The grid of cells, which is stretched to fill that. */
  columns: number;
  rows: number;
  /** Null where it is transparent. */
  background: Color | null;
  /** In the order in which they are painted. */
  ellipses: Ellipse[];
}

/** Throws an Error if the data is damaged, or is from a later release. */
export function unpack(packed: Packed): Picture;

/** An SVG that fills any box. It throws as `unpack` does. */
export function toSVG(packed: Packed): string;

/** The SVG, for `src`, `srcset` or CSS's `url()`. It needs no quotes, and no further escaping. */
export function toDataURL(packed: Packed): string;
