#include "trace/spline.hpp"

#include "core/simd.hpp"
#include "trace/equations.hpp"

namespace strokewise::tracing {
namespace {

// A handle's length, as a share of its chord. A shorter one looks like a kink.
constexpr float kShortestHandle = 0.1f, kLongestHandle = 1.1f;

// Averages neighbours, which loses nothing that a cubic could follow.
void pool(std::vector<Sample>& samples) {
  constexpr size_t kMost = 28;
  if (samples.size() <= kMost) return;
  float total = 0;
  for (const Sample& sample : samples) total += sample.length;
  const float longest = 1.5f * total / kMost;
  size_t kept = 0;
  for (const Sample& next : std::span(samples).subspan(1)) {
    Sample& last = samples[kept];
    const float length = last.length + next.length, weight = last.weight() + next.weight();
    if (length > longest || last.is_hidden != next.is_hidden) {
      samples[++kept] = next;
    } else {
      const float share = next.weight() / weight;
      last = {last.at + share * (next.at - last.at), length, weight / length, last.is_hidden,
              last.t + share * (next.t - last.t)};
    }
  }
  samples.resize(kept + 1);
}

class Window {
 public:
  Window(std::span<Piece> pieces, Point before, Point after, const Prices& prices)
      : pieces_(pieces), count_(pieces.size()), before_(before), after_(after), prices_(prices) {
    int next = kFixed;
    for (int k = 0; k < count_; ++k) {
      state_.curves[k] = pieces[k].curve;
      for (int i = 0; i < 4; ++i)
        places_[k][i] = i > pieces[k].curve.degree ? kFixed : i ? next += 2 : next;
      for (const Sample& sample : pieces[k].samples) {
        samples_.push_back(sample);
        state_.feet.push_back({k, sample.t});
      }
    }
    places_[count_ - 1][pieces.back().curve.degree] = kFixed;
    unknowns_ = next;
  }

  void fit(float hope) {
    constexpr int kMostSteps = 8;
    constexpr float kEnough = 0.02f;  // Of a line's price: a step that wins less is the last.
    constexpr float kFirstDamping = 0.04f;
    constexpr float kGainsToCome =
        4;  // All later steps seldom win more than this many of the last.
    float trust = 1e-4f;
    for (const Sample& sample : samples_) trust = max(sample.trust, trust);
    double damping = kFirstDamping * trust, steps[kMostUnknowns];
    tidy(state_);
    Equations equations[] = {Equations(unknowns_), Equations(unknowns_)};
    int current = 0;
    float error = measure(state_, equations[current]);
    State trial;
    for (int step = 0; step < kMostSteps && hope > 0; ++step) {
      equations[current].solve(damping, steps);
      trial = state_;
      for (int k = 0; k < count_; ++k) {
        for (int i = 0; i < 4; ++i) {
          if (const int at = places_[k][i]; at >= 0)
            trial.curves[k].p[i] = trial.curves[k].p[i] + Point{static_cast<float>(steps[at]),
                                                                static_cast<float>(steps[at + 1])};
        }
      }
      tidy(trial);
      const float gain = error - measure(trial, equations[1 - current]);
      if (gain > 0) std::swap(state_, trial), current = 1 - current, error -= gain;
      damping *= gain > 0 ? 0.3 : 10;
      if (std::abs(gain) < kEnough * prices_.line ||
          (gain > 0 && error - kGainsToCome * gain > hope))
        break;
    }
    hand_back();
  }

 private:
  static constexpr int kFixed = -2;
  struct Foot {  // The point of the curves that is nearest to a sample.
    int piece;
    float t;
  };
  struct State {
    Segment curves[kMostPieces];
    float errors[kMostPieces];
    std::vector<Foot> feet;
  };

  // Makes smooth joins exactly that, and keeps handles within reason.
  void tidy(State& state) const {
    Segment* const curves = state.curves;
    const auto aim = [](Segment& curve, int end, Point heading) {
      if (curve.degree == 1) return;
      Point& handle = curve.p[end ? 2 : 1];
      const Point arm = handle - curve.p[end];
      const float chord = length(curve.p[3] - curve.p[0]);
      if (heading == Point{}) heading = unit(arm);
      handle = curve.p[end] +
               clamp(dot(arm, heading), kShortestHandle * chord, kLongestHandle * chord) * heading;
    };
    // Two sides that are nearly parallel would meet far away.
    constexpr float kFurthest = 2;  // In pixels.
    for (int k = 1; k < count_; ++k) {
      const Point first = pieces_[k].curve.p[0], moved = curves[k].p[0] - first;
      if (length(moved) > kFurthest &&
          dot(last_heading(curves[k - 1]), first_heading(curves[k])) < 0)
        curves[k - 1].p[curves[k - 1].degree] = curves[k].p[0] = first + kFurthest * unit(moved);
    }
    aim(curves[0], 0, before_);
    aim(curves[count_ - 1], 3, -1 * after_);
    for (int k = 1; k < count_; ++k) {
      Segment &a = curves[k - 1], &b = curves[k];
      const Point in = a.end() - a.p[a.degree - 1], out = b.p[1] - b.p[0];
      const Point heading = !pieces_[k].is_smooth
                                ? Point{}
                                : unit(a.degree == 1   ? in
                                       : b.degree == 1 ? out
                                                       : length(in) * in + length(out) * out);
      aim(a, 3, -1 * heading);
      aim(b, 0, heading);
    }
  }

  // Moves a foot to the nearest point, which may be on the next piece.
  void find_foot(const State& state, Point target, Foot& foot, Point& miss, Point& normal) const {
    constexpr int kMostSteps = 4;
    constexpr float kCloseEnough = 0.3f;  // In pixels along the curve.
    for (int step = 0;; ++step) {
      const Segment& curve = state.curves[foot.piece];
      const Point velocity = curve.velocity(foot.t);
      const float per_speed = 1 / sqrt(dot(velocity, velocity) + 1e-9f);
      miss = target - curve.at(foot.t);
      normal = per_speed * outward(velocity);
      const float along = dot(miss, velocity) * per_speed;
      const float t = foot.t + clamp(along * per_speed, -0.4f, 0.4f);
      const bool is_stuck = (foot.t == 0 && t < 0) || (foot.t == 1 && t > 1);
      const int next = foot.piece + (t < 0 ? -1 : 1);
      if (is_stuck && step < kMostSteps && next >= 0 && next < count_) {
        foot = {next, t < 0 ? 1.f : 0.f};
      } else if (is_stuck || step == kMostSteps) {
        return void(normal = unit(miss));
      } else if (foot.t = clamp(t, 0, 1); std::abs(along) < kCloseEnough) {
        return;
      }
    }
  }

  SW_HOT float measure(State& state, Equations& equations) const {
    equations.clear();
    F8 products[kMostPieces][kLanes], pulls[kMostPieces];
    for (int k = 0; k < count_; ++k) {
      std::ranges::fill(products[k], pulls[k] = 0.f);
      state.errors[k] = 0;
    }
    for (size_t s = 0; s < samples_.size(); ++s) {
      Foot& foot = state.feet[s];
      Point miss, normal;
      find_foot(state, samples_[s].at, foot, miss, normal);
      const float residual = dot(miss, normal), weight = samples_[s].weight();
      const auto [a, b, c, d] = state.curves[foot.piece].shares(foot.t);
      const float shares[] = {a, a, b, b, c, c, d, d};
      const float normals[] = {normal.x, normal.y, normal.x, normal.y,
                               normal.x, normal.y, normal.x, normal.y};
      const F8 slope = F8::load(shares) * F8::load(normals), weighted = slope * weight;
      for (int i = 0; i < kLanes; ++i)
        products[foot.piece][i] += weighted * (shares[i] * normals[i]);
      pulls[foot.piece] += weighted * residual;
      state.errors[foot.piece] += weight * residual * residual;
    }
    float total = 0;
    for (int k = 0; k < count_; ++k) {
      const int terms = 2 * (state.curves[k].degree + 1);
      for (int i = 0; i < terms; ++i) {
        const int row = places_[k][i / 2] + i % 2;
        equations.add(row, pulls[k][i]);
        for (int j = 0; j <= i; ++j)
          equations.add(row, places_[k][j / 2] + j % 2, products[k][i][j]);
      }
      total += state.errors[k] += add_fairness(state.curves[k], places_[k], equations);
    }
    for (int k = 0; k <= count_; ++k) add_join(state, k, equations);
    return total;
  }

  // Of cubics that fit alike, it favours the one nearest to a parabola.
  float add_fairness(const Segment& curve, const int* places, Equations& equations) const {
    constexpr float kFairness = 0.15f, kThirdDifference[] = {-1, 3, -3, 1};
    if (curve.degree == 1) return 0;
    Point jerk{};
    for (int i = 0; i < 4; ++i) jerk = jerk + kThirdDifference[i] * curve.p[i];
    const Point chord = curve.p[3] - curve.p[0];
    const float weight = kFairness * prices_.line / (dot(chord, chord) + 1e-3f);
    for (int i = 0; i < 4; ++i) {
      const float scale = weight * kThirdDifference[i];
      equations.add(places[i], -scale * jerk.x), equations.add(places[i] + 1, -scale * jerk.y);
      for (int j = 0; j < 8; ++j)
        equations.add(places[i] + j % 2, places[j / 2] + j % 2, scale * kThirdDifference[j / 2]);
    }
    return weight * dot(jerk, jerk);
  }

  // A stiff spring holds the headings on the two sides of a smooth join together.
  void add_join(const State& state, int k, Equations& equations) const {
    constexpr float kStiffness = 1e5f;
    if (k == 0 ? before_ == Point{} : k == count_ ? after_ == Point{} : !pieces_[k].is_smooth)
      return;
    std::pair<int, Point> terms[4];
    int used = 0;
    const auto side = [&](int piece, int first, float sign) {
      const Point arm = state.curves[piece].p[first + 1] - state.curves[piece].p[first];
      const Point turning = sign / (dot(arm, arm) + 1e-4f) * outward(arm);
      terms[used++] = {places_[piece][first], -1 * turning};
      terms[used++] = {places_[piece][first + 1], turning};
    };
    if (k > 0) side(k - 1, state.curves[k - 1].degree - 1, 1);
    if (k < count_) side(k, 0, -1);
    equations.add({terms, terms + used}, 0, kStiffness);
  }

  void hand_back() {
    for (int k = 0; k < count_; ++k) pieces_[k].samples.clear();
    for (size_t s = 0; s < samples_.size(); ++s)
      pieces_[state_.feet[s].piece].samples.emplace_back(samples_[s]).t = state_.feet[s].t;
    for (int k = 0; k < count_; ++k) {
      Piece& piece = pieces_[k];
      piece.curve = state_.curves[k];
      piece.error = state_.errors[k] + prices_.line * straying(piece);
    }
  }

  // In prices of a line. Samples hold a curve only where they are, and only loosely if hidden.
  float straying(const Piece& piece) const {
    constexpr float kFreeLength = 0.7f, kHeldShare = 0.8f, kExposureStep = 1.5f, kExposureCost = 2;
    float total = 0;
    const Sample* last = nullptr;
    Point from = piece.curve.p[0];
    for (size_t s = 0; s <= piece.samples.size(); ++s) {
      const Sample* next = s < piece.samples.size() ? &piece.samples[s] : nullptr;
      const float first_t = last ? last->t : 0, last_t = next ? next->t : 1;
      const Point to = piece.curve.at(last_t);
      const float gap = length(to - from),
                  held = (last ? last->length : 0) + (next ? next->length : 0);
      if ((!last || last->is_hidden) && (!next || next->is_hidden) && (last || next)) {
        const int steps = 1 + static_cast<int>(min(gap / kExposureStep, 1000));
        for (int i = 0; i < steps; ++i)
          total +=
              kExposureCost * gap / steps *
              prices_.exposure(piece.curve.at(first_t + (last_t - first_t) * (i + 0.5f) / steps));
      } else if (const float loose = gap - kHeldShare * held - kFreeLength; loose > 0) {
        total += loose * loose;
      }
      last = next;
      from = to;
    }
    return total;
  }

  const std::span<Piece> pieces_;
  const int count_;
  const Point before_, after_;
  const Prices& prices_;
  int places_[kMostPieces][4], unknowns_;  // Of each control point's x among the unknowns.
  std::vector<Sample> samples_;
  State state_;
};

}  // namespace

Piece piece_through(Point from, Point to, int degree, std::vector<Sample> samples) {
  float travelled = 0;
  Point last = from;
  for (Sample& sample : samples)
    sample.t = travelled += length(sample.at - std::exchange(last, sample.at));
  travelled += length(to - last) + 1e-6f;
  for (Sample& sample : samples) sample.t /= travelled;
  pool(samples);
  if (degree == 1) return {{1, {from, to}}, std::move(samples)};
  // Least squares for how far the handles lie from the thirds of the chord.
  Segment curve{3, {from, from + 1.f / 3 * (to - from), to - 1.f / 3 * (to - from), to}};
  float aa = 0, ab = 0, bb = 0;
  Point pull_a{}, pull_b{};
  for (const Sample& sample : samples) {
    const auto [first, a, b, end] = curve.shares(sample.t);
    const Point miss = sample.weight() * (sample.at - curve.at(sample.t));
    aa += sample.weight() * a * a, ab += sample.weight() * a * b, bb += sample.weight() * b * b;
    pull_a = pull_a + a * miss, pull_b = pull_b + b * miss;
  }
  const float ridge = 0.003f * (aa + bb) + 1e-9f,
              scale = 1 / ((aa + ridge) * (bb + ridge) - ab * ab);
  curve.p[1] = curve.p[1] + scale * ((bb + ridge) * pull_a - ab * pull_b);
  curve.p[2] = curve.p[2] + scale * ((aa + ridge) * pull_b - ab * pull_a);
  return {curve, std::move(samples)};
}

void fit_pieces(std::span<Piece> pieces, Point before, Point after, const Prices& prices,
                float hope) {
  Window(pieces, before, after, prices).fit(hope);
}

}  // namespace strokewise::tracing
