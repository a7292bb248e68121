// Gives every pixel a fill: those of edges, of thin lines and of specks.
#pragma once

#include "trace/fills.hpp"

namespace strokewise::tracing {

// A thin line may bring a fill of its own.
void label_the_rest(Filling& filling, const Picture& picture, const Tolerance& tolerance);

// Gives to their neighbours the regions that explain little, and any past the most.
void remove_specks(Filling& filling, const Picture& picture, const Tolerance& tolerance);

}  // namespace strokewise::tracing
