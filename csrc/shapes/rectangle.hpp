#pragma once

#include "shapes/frames.hpp"

namespace strokewise {

struct Rectangle : Upright {
  static constexpr char kName[] = "rectangle";

  template <class Sink>
  SW_HD static void outline(const Params& p, Sink& sink) {
    const Box box = bounds(p);
    sink.edge(box.y0, box.y1, 1.f, [=](auto) { return box.x0; });
    sink.edge(box.y0, box.y1, -1.f, [=](auto) { return box.x1; });
  }
};

}  // namespace strokewise
