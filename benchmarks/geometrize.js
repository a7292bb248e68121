// Arguments: the package's folder, width, height, count. RGBA bytes come in on stdin.
// Prints the CPU seconds on one line, and then the RGBA bytes of the result.
const [folder, width, height, count] = process.argv.slice(2);
const { Bitmap, ImageRunner, ShapeTypes } = require(folder);

const pixels = require("fs").readFileSync(0);
const target = Bitmap.createFromByteArray(Number(width), Number(height), pixels);
const start = process.cpuUsage();
const mean = [0, 0, 0, 0];
pixels.forEach((level, i) => (mean[i % 4] += (4 * level) / pixels.length));
const runner = new ImageRunner(target, Buffer.from(mean.map(Math.round)).readInt32BE());
// The settings of the package's own example.
const options = {
  shapeTypes: [ShapeTypes.TRIANGLE],
  candidateShapesPerStep: 50,
  shapeMutationsPerStep: 100,
  alpha: 128,
};
for (let i = 0; i < Number(count); i++) runner.step(options);
const { user, system } = process.cpuUsage(start);

const result = Buffer.alloc(pixels.length);
runner.getImageData().data.forEach((rgba, i) => result.writeInt32BE(rgba | 0, 4 * i));
process.stdout.write(`${(user + system) / 1e6}\n`);
process.stdout.write(result);
