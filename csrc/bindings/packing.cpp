// Packed pictures, for Python.
#include "bindings/drawings.hpp"
#include "pack/packer.hpp"

namespace strokewise {
namespace {

using packing::Tables;

// The trainer gives others, which must be laid out as the learned ones are.
Tables to_tables(std::string_view text) {
  const auto alike = [](char given, char learned) {
    return learned == ' ' ? given == ' ' : given > packing::kZeroCharacter && given <= '~';
  };
  require(std::ranges::equal(text, packing::kLearnedTables, alike), "the tables are misshapen");
  return Tables(text);
}

// The bytes, their mean squared error, and how often each table's symbols were used.
py::tuple pack_image(const Array<uint8_t>& target, std::array<double, 2> size, bool transparent,
                     int bytes, std::tuple<int, float, float, float> effort, uint64_t seed,
                     std::string_view learned, const py::function& report) {
  constexpr int kFewestBytes = 16;  // Any picture without blobs fits.
  const Pixels pixels = to_pixels(target, "target");
  const Grid grid = make_grid(target.shape(1), target.shape(0), size[0], size[1]);
  const auto [sweeps, trials, births, resolution] = effort;
  require(bytes >= kFewestBytes && bytes <= packing::kMostBytes, "bytes is out of range");
  require(sweeps > 0 && sweeps < 1e6 && trials >= 0 && trials < 1e6 && births >= 0 &&
              births < 100 && resolution > 0 && resolution < 10,
          "the effort is out of range");
  const packing::Goal goal{packing::aspect_of(size[0], size[1]),
                           transparent,
                           bytes,
                           sweeps,
                           trials,
                           births,
                           resolution,
                           seed};
  const Tables tables = to_tables(learned);
  const packing::Result result = without_gil([&] {
    return packing::pack(pixels, grid.width, grid.height, goal, tables,
                         now_and_then<float>(report));
  });
  std::vector<std::vector<int>> uses(packing::kTableCount);
  for (int table = 0; table < packing::kTableCount; ++table) {
    for (size_t i = 0; i < tables[table].size(); ++i)
      uses[table].push_back((result.tables[table][i] - tables[table][i]) / packing::kWeightOfUse);
  }
  return py::make_tuple(py::bytes(std::string(result.data.begin(), result.data.end())),
                        result.error, uses);
}

// The aspect, the grid and the background. Then each blob's params in cells, RGB and opacity.
py::tuple unpack_bytes(const py::bytes& data) {
  const std::string_view text = data;
  const packing::Packed picture = packing::read(packing::Bytes(text.begin(), text.end()));
  std::vector<double> rows;
  for (const packing::Blob& blob : picture.blobs) {
    const double softness = packing::kSoftnesses[blob.softness] / 100.0, unit = 16 - 8 * softness;
    const auto [red, green, blue] = picture.levels(blob.color);
    rows.insert(rows.end(), {blob.x + 0.5, blob.y + 0.5, packing::kRadius[blob.major] / unit,
                             packing::kRadius[blob.minor] / unit,
                             180.0 * blob.angle / packing::kAngles, softness, 1.0 * red,
                             1.0 * green, 1.0 * blue, packing::kOpacities[blob.opacity] / 100.0});
  }
  std::optional<std::array<int, 3>> background;
  if (!picture.transparent) background = picture.levels(picture.background);
  return py::make_tuple(std::pair(picture.aspect.width, picture.aspect.height),
                        std::pair(picture.columns(), picture.rows()), background, to_array(rows));
}

}  // namespace

void bind_packing(py::module_& module) {
  module.attr("SOFT_ELLIPSE") = kSoftBasis;
  module.attr("PACKING_TABLES") = packing::kLearnedTables;
  module.def("packing_cells", packing::cells_for);
  module.def("pack", pack_image);
  module.def("unpack", unpack_bytes);
}

}  // namespace strokewise
