// An order and a direction for each line, so that the pen travels little between them.
#pragma once

#include "plot/sheet.hpp"

namespace strokewise::plotting {

// From the origin. No point may be negative.
void route(std::vector<Line>& lines);

}  // namespace strokewise::plotting
