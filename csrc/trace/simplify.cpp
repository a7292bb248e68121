// A local search over a spline's pieces and joins. Each change is fitted with its neighbours, and
// kept if it lowers the squared error plus the prices of the pieces.
#include <algorithm>

#include "trace/spline.hpp"

namespace strokewise::tracing {
namespace {

// In prices of a line. A slight corner looks like a mistake, and so costs more than a plain one.
constexpr float kCubicPrice = 1.3f;
constexpr float kCornerPrice = 0.2f;
constexpr float kKinkPrice = 1.5f;
// Cosines: a join that turns by less than the first is a kink, and by less than the second may be
// meant as smooth.
constexpr float kKink = 0.94f;
constexpr float kNearlySmooth = 0.6f;
constexpr float kShort = 6;  // In pixels. Antialiasing alone may have made a piece under this.

bool starts_hidden(const Piece& piece) {
  return !piece.samples.empty() && piece.samples[0].is_hidden;
}
bool ends_hidden(const Piece& piece) {
  return !piece.samples.empty() && piece.samples.back().is_hidden;
}
float agreement(const Piece& a, const Piece& b) {
  return dot(last_heading(a.curve), first_heading(b.curve));
}
float chord_of(const Piece& piece) { return length(piece.curve.end() - piece.curve.p[0]); }

// In prices of a line. A lopsided cubic is a straight side and a rounding in one, and follows
// neither well.
float price_of(const Piece& piece) {
  constexpr float kLopsided = 0.2f, kLopsidedPrice = 6;
  if (piece.curve.degree == 1) return 1;
  const Point* p = piece.curve.p;
  const float imbalance =
      std::abs(length(p[1] - p[0]) - length(p[3] - p[2])) / (chord_of(piece) + 1e-3f);
  return kCubicPrice + kLopsidedPrice * clamp(imbalance - kLopsided, 0, 0.5f);
}

std::vector<Sample> joined(std::span<const Sample> first, std::span<const Sample> second) {
  std::vector<Sample> all(first.begin(), first.end());
  all.insert(all.end(), second.begin(), second.end());
  return all;
}

class Editor {
 public:
  Editor(Spline& spline, const Prices& prices) : spline_(spline), prices_(prices) {}

  void polish() {
    for (Piece& piece : spline_) fit_pieces({&piece, 1}, {}, {}, prices_, 0);
    for (int k = 0; k < size(); k += size() > 4 ? 2 : 1) {
      Change change = fitted(k, size() > 3 ? 2 : 1, {});
      if (change.gain > 0) apply(change);
    }
    for (Piece& piece : spline_) piece.is_settled = false;
  }

  void simplify() {
    constexpr int kMostRounds = 8;
    for (int round = 0; round < kMostRounds; ++round) {
      for (int k = 0; k < size(); ++k) {
        if (std::exchange(at(k).is_settled, true)) continue;
        best_ = {};
        try_join(k);
        try_degree(k);
        try_merging(k);
        try_removing(k);
        try_splitting(k);
        if (best_.gain > 0) apply(best_);
      }
    }
  }

 private:
  struct Change {
    int first = 0, count = 0;  // The pieces that it replaces.
    Spline pieces;
    float gain = 0;
  };

  int size() const { return spline_.size(); }
  Piece& at(int k) const { return spline_[(k + size()) % size()]; }

  float join_price(const Piece& a, const Piece& b) const {
    if (b.is_smooth || ends_hidden(a) || starts_hidden(b)) return 0;
    const bool is_curved = a.curve.degree > 1 || b.curve.degree > 1;
    // So does a bevel of a few pixels, which is mostly a rounding.
    const bool is_slight =
        agreement(a, b) > (min(chord_of(a), chord_of(b)) < kShort ? kNearlySmooth : kKink);
    return prices_.line * (is_slight ? kKinkPrice : is_curved * kCornerPrice);
  }
  // Of consecutive pieces, and the joins between them.
  template <class PieceAt>
  float cost_of(int count, PieceAt piece_at) const {
    float total = 0;
    for (int k = 0; k < count; ++k) {
      const Piece& piece = piece_at(k);
      total += piece.error + prices_.line * price_of(piece);
      if (k > 0) total += join_price(piece_at(k - 1), piece);
    }
    return total;
  }

  // With `pieces` in place of `count` from `first` on, or with those as they are.
  Change fitted(int first, int count, Spline pieces, int ends_smoothly = -1) const {
    const bool pieces_are_new = !pieces.empty();
    for (int k = 0; k < count && !pieces_are_new; ++k) pieces.push_back(at(first + k));
    if (count < size()) pieces.insert(pieces.begin(), at(--first)), ++count;
    if (count < size()) {
      pieces.push_back(at(first + count++));
      if (ends_smoothly >= 0) pieces.back().is_smooth = ends_smoothly;
    }
    pieces[0].is_smooth = at(first).is_smooth;
    for (size_t k = 1; k < pieces.size(); ++k) {
      pieces[k - 1].curve.p[pieces[k - 1].curve.degree] = pieces[k].curve.p[0];
      pieces[k].is_smooth &= pieces[k - 1].curve.degree > 1 || pieces[k].curve.degree > 1;
    }
    const Piece &previous = at(first - 1), &next = at(first + count);
    const auto new_at = [&](int k) -> const Piece& { return pieces[k]; };
    const float before = cost_of(count, [&](int k) -> const Piece& { return at(first + k); });
    float hope = pieces_are_new ? before - best_.gain : INFINITY;
    for (const Piece& piece : pieces)
      hope -= prices_.line * (piece.curve.degree > 1 ? kCubicPrice : 1);
    if (hope < 0) return {};
    fit_pieces(pieces, pieces[0].is_smooth ? last_heading(previous.curve) : Point{},
               next.is_smooth ? first_heading(next.curve) : Point{}, prices_, hope);
    const float gain = before - cost_of(pieces.size(), new_at);
    return {(first + size()) % size(), count, std::move(pieces), gain};
  }

  void consider(int first, int count, Spline pieces, int ends_smoothly = -1) {
    constexpr float kLeastGain =
        0.03f;  // In prices of a line, so that no change is undone for ever.
    if (size() - count + pieces.size() < 2 || count >= size()) return;
    // With no piece after it in the window, a join at its end could not be kept smooth.
    if (count + 2 > size() && at(first + count).is_smooth && pieces.back().curve.degree == 1)
      return;
    Change change = fitted(first, count, std::move(pieces), ends_smoothly);
    if (change.gain > max(best_.gain, kLeastGain * prices_.line)) best_ = std::move(change);
  }

  void apply(Change& change) {
    const int count = change.pieces.size(), shared = std::min(count, change.count);
    for (int k = 0; k < count; ++k) change.pieces[k].is_settled = false;
    for (int k = 0; k < shared; ++k) at(change.first + k) = std::move(change.pieces[k]);
    const auto rest = spline_.begin() + (change.first + shared) % size();
    if (count > shared) spline_.insert(rest, std::move(change.pieces.back()));
    if (change.count > shared) spline_.erase(rest);
  }

  Piece remade(const Piece& piece, Point from, Point to, int degree,
               std::vector<Sample> samples) const {
    Piece made = piece_through(from, to, degree, std::move(samples));
    made.is_smooth = piece.is_smooth;
    return made;
  }
  // Whether a line could come near enough to the samples to be worth a fit.
  bool is_nearly_straight(const Piece& line, float allowed) const {
    const Point from = line.curve.p[0], normal = outward(first_heading(line.curve));
    float error = 0;
    for (const Sample& sample : line.samples)
      error += sample.weight() * dot(sample.at - from, normal) * dot(sample.at - from, normal);
    constexpr float kMostRemoved = 12;  // A fit seldom divides the error by more.
    return error < kMostRemoved * allowed;
  }

  void try_join(int k) {
    Piece piece = at(k);
    const Piece& previous = at(k - 1);
    if (piece.is_smooth
            ? piece.error + previous.error < 2 * kCornerPrice * prices_.line
            : join_price(previous, piece) == 0 || agreement(previous, piece) < kNearlySmooth)
      return;
    piece.is_smooth = !piece.is_smooth;
    if (piece.curve.degree > 1 || previous.curve.degree > 1) consider(k, 1, {std::move(piece)});
  }

  void try_degree(int k) {
    const Piece& piece = at(k);
    Piece other =
        remade(piece, piece.curve.p[0], piece.curve.end(), 4 - piece.curve.degree, piece.samples);
    if (other.curve.degree == 1) {
      if (is_nearly_straight(other, prices_.line)) consider(k, 1, {std::move(other)});
      return;
    }
    // A short line between two slight corners may be a rounding.
    const bool starts = agreement(at(k - 1), piece) > kNearlySmooth,
               ends = agreement(piece, at(k + 1)) > kNearlySmooth;
    if (piece.error > (kCubicPrice - 1) * prices_.line) consider(k, 1, {other});
    other.is_smooth = starts;
    if ((starts && !piece.is_smooth) || (ends && !at(k + 1).is_smooth))
      consider(k, 1, {std::move(other)}, ends);
  }

  void try_merging(int k) {
    const Piece &a = at(k), &b = at(k + 1);
    const bool is_hidden = ends_hidden(a) || starts_hidden(b);
    if (!is_hidden && agreement(a, b) < kNearlySmooth && min(chord_of(a), chord_of(b)) > kShort - 1)
      return;
    const std::vector<Sample> samples = joined(a.samples, b.samples);
    Piece line = remade(a, a.curve.p[0], b.curve.end(), 1, samples);
    if (is_nearly_straight(line, 2 * prices_.line + a.error + b.error))
      consider(k, 2, {std::move(line)});
    Piece cubic = remade(a, a.curve.p[0], b.curve.end(), 3, samples);
    consider(k, 2, {cubic});
    const bool starts = a.is_smooth || agreement(at(k - 1), cubic) > kKink,
               ends = at(k + 2).is_smooth || agreement(cubic, at(k + 2)) > kKink;
    if (starts == a.is_smooth && ends == at(k + 2).is_smooth) return;
    cubic.is_smooth = starts;
    consider(k, 2, {std::move(cubic)}, ends);
  }

  // A short piece gives way to a corner between its neighbours.
  void try_removing(int k) {
    const Piece &a = at(k - 1), &piece = at(k), &b = at(k + 1);
    const bool is_hidden = starts_hidden(piece) && ends_hidden(piece);
    if (size() < 4 || (chord_of(piece) > kShort && !is_hidden)) return;
    const Point in = last_heading(a.curve), out = first_heading(b.curve), from = piece.curve.p[0];
    const float ahead = cross(piece.curve.end() - from, out) / cross(in, out);
    const Point corner =
        std::abs(ahead) < 2 * chord_of(piece) + 1 ? from + ahead * in : piece.curve.at(0.5f);
    const std::span<const Sample> samples = piece.samples;
    const size_t half = samples.size() / 2;
    Spline pieces{
        remade(a, a.curve.p[0], corner, a.curve.degree, joined(a.samples, samples.first(half))),
        piece_through(corner, b.curve.end(), b.curve.degree,
                      joined(samples.subspan(half), b.samples))};
    if (size() > 4 || !at(k + 2).is_smooth) consider(k - 1, 3, std::move(pieces));
  }

  void try_splitting(int k) {
    const Piece& piece = at(k);
    const std::span<const Sample> samples = piece.samples;
    const float excess = piece.curve.degree > 1 ? price_of(piece) - kCubicPrice : 0;
    if (piece.error + excess * prices_.line < prices_.line || samples.size() < 4) return;
    const auto split = [&](size_t cut, int first_degree, int last_degree, bool is_smooth) {
      Spline pieces{remade(piece, piece.curve.p[0], samples[cut].at, first_degree,
                           joined(samples.first(cut), {})),
                    piece_through(samples[cut].at, piece.curve.end(), last_degree,
                                  joined(samples.subspan(cut), {}))};
      pieces[1].is_smooth = is_smooth;
      consider(k, 1, std::move(pieces));
    };
    const auto miss = [&](const Sample& sample) {
      return sample.trust *
             dot(sample.at - piece.curve.at(sample.t), sample.at - piece.curve.at(sample.t));
    };
    const size_t worst =
        std::ranges::max_element(samples.begin() + 1, samples.end() - 1, {}, miss) -
        samples.begin();
    split(worst, piece.curve.degree, piece.curve.degree, false);
    split((samples.size() + worst) / 3, 3, 3, true);
    if (piece.curve.degree == 1) return;
    // The longer handle is along any straight part.
    const Point* p = piece.curve.p;
    const bool starts_straight = length(p[1] - p[0]) > length(p[3] - p[2]);
    const auto bend = std::ranges::find_if(
        samples.begin() + 1, samples.end() - 2,
        [&](const Sample& sample) { return sample.t > (starts_straight ? 0.4f : 0.6f); });
    split(bend - samples.begin(), starts_straight ? 1 : 3, starts_straight ? 3 : 1, true);
  }

  Spline& spline_;
  const Prices& prices_;
  Change best_;
};

}  // namespace

void polish(Spline& spline, const Prices& prices) { Editor(spline, prices).polish(); }
void simplify(Spline& spline, const Prices& prices) { Editor(spline, prices).simplify(); }

}  // namespace strokewise::tracing
