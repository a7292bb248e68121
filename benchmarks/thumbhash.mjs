// For each [width, height, RGBA] on stdin: ThumbHash's bytes, its ms, and what it decodes to.
import { readFileSync } from "node:fs";
import { pathToFileURL } from "node:url";

const { rgbaToThumbHash, thumbHashToRGBA } = await import(pathToFileURL(process.argv[2]));
const results = JSON.parse(readFileSync(0)).map((image) => {
  const start = performance.now();
  const hash = rgbaToThumbHash(...image);
  const ms = performance.now() - start;
  const { w, h, rgba } = thumbHashToRGBA(hash);
  return [hash.length, ms, w, h, [...rgba]];
});
console.log(JSON.stringify(results));
