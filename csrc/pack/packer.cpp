// The sweeps' schedule. The picture grows to a little over its budget, loses its least useful blobs
// as it cools, and at the end trades precision until the bits just fit.
#include "pack/packer.hpp"

#include <optional>

#include "pack/search.hpp"

namespace strokewise::packing {
namespace {

// These were tuned together, on training images. The error is flat for a long way around them.
constexpr float kCellsPerByte = 80, kUsualBits = 26, kStepScale = 270;
constexpr float kHottest = 4.5f;  // In bits, for a hundred sweeps or more.
// Shares of the budget that it is over at first, and of the blobs that set the price of a bit.
constexpr float kOverfill = 0.06f, kMarginal = 0.05f;
// Shares of the sweeps, and then how far through cooling the order and the resolution are final.
constexpr float kGrowing = 0.07f, kFilling = 0.08f, kOrdered = 0.6f, kSharp = 0.8f;
constexpr float kCoarse = 0.46f, kMiddling = 0.65f;  // Shares of the final resolution.
constexpr float kBitsPerByte = 7.9999f;              // The range coder wastes a little by rounding.
constexpr float kFewestPixels = 2500;
// Smaller budgets get several attempts, and those differ in their grids by up to this share.
constexpr int kFewBytes = 64;
constexpr float kGridSpread = 0.25f;
// Among a few blobs, a crisp one looks like a thing that is not there. This is shared among bytes.
constexpr float kCrispBits = 200;
// Bits are not spent at a rate at which all of them would remove less than a level's square.
constexpr float kLeastWorth = 1.f * kChannels / (255 * 255);

class Packer {
 public:
  Packer(Pixels pixels, int width, int height, const Goal& goal, const Tables& tables)
      : pixels_(pixels),
        width_(width),
        height_(height),
        goal_(goal),
        tables_(tables),
        random_(goal.seed),
        picture_(empty_picture()),
        search_(picture_, random_),
        price_(search_.prices.per_bit),
        budget_(kBitsPerByte * goal.bytes),
        cells_(picture_.columns() * picture_.rows()) {}

  Result run(const std::function<void(float)>& report) {
    const int growing = std::max<int>(kGrowing * goal_.sweeps, 4);
    const int filling = std::max<int>(kFilling * goal_.sweeps, 2);
    const int cooling = std::max(goal_.sweeps - growing - filling, 1);
    auto sweep_done = [&, done = 0.f]() mutable { report(++done / (growing + cooling + filling)); };
    search_.prices.crisp_bits = goal_.bytes < kFewBytes ? kCrispBits / goal_.bytes : 0;
    resample(kCoarse);
    price_ = max(0.1f * search_.descend(true) / budget_, least_price());
    count();
    for (int sweep = 1; sweep <= growing; ++sweep, sweep_done()) grow(1.f * sweep / growing);
    for (int sweep = 1; sweep <= cooling; ++sweep, sweep_done()) cool(1.f * sweep / cooling);
    for (int sweep = 1; sweep <= filling; ++sweep, sweep_done()) fill();
    if (!best_) {
      shed(budget_ - 2);
      keep_if_best();
    }
    Tables used = tables_;
    count_bits(*best_, used);
    return {write(*best_, tables_), least_error_ / cells_, used};
  }

 private:
  Packed empty_picture() {
    // More cells than pixels would only cost bits.
    const float wanted = min(cells_for(goal_.bytes), 2.f * width_ * height_);
    const float spread = goal_.bytes < kFewBytes ? kGridSpread : 0;
    const float across = sqrt(wanted) * (1 + spread * random_.between(-1, 1));
    Packed picture{goal_.aspect, goal_.transparent, 0, kColorSteps.size() / 2};
    while (picture.fineness + 1 < kFinenesses &&
           cells_across(picture.fineness) + cells_across(picture.fineness + 1) < 2 * across)
      ++picture.fineness;
    return picture;
  }

  float hottest() const { return kHottest * min(goal_.sweeps / 100.f, 1); }
  float least_price() const { return kLeastWorth * cells_ / budget_; }

  void resample(float share) {
    if (std::exchange(sharpness_, share) == share) return;
    const float per_cell = max(goal_.resolution, sqrt(kFewestPixels / cells_));
    search_.canvas.resample(pixels_, width_, height_, picture_, share * per_cell);
  }

  void count() {
    Tables used = tables_;
    bits_ = count_bits(picture_, used);
    search_.prices.update(tables_, used);
  }

  void sweep(const Sweep& sweep) {
    search_.run(sweep);
    count();
  }

  // `done` is the share of this stage.
  void grow(float done) {
    const float allowed = min(budget_ * done * sqrt(done) + 40, budget_);
    const float births =
        1.5f * (allowed - bits_) / kUsualBits + goal_.births * picture_.blobs.size();
    sweep({goal_.trials, hottest(), static_cast<int>(max(births, 3)), false, INFINITY});
    price_ = max(marginal_price(allowed) * allowed / budget_, least_price());
    if (done > 0.7f) choose_color_step();
    shed(allowed);
  }

  void cool(float done) {
    resample(done > kSharp ? 1 : done > kSharp / 2 ? kMiddling : kCoarse);
    const float allowed = budget_ * (1 + kOverfill * max(1 - done / kSharp, 0));
    const int births =
        max(goal_.births * budget_ / kUsualBits, 3) + max(allowed - bits_, 0) / kUsualBits;
    sweep({goal_.trials, hottest() * (1 - done), births, done > kOrdered, INFINITY});
    price_ = max(price_ * std::pow(marginal_price(allowed) / price_, 0.3f), least_price());
    if (done < 0.2f) choose_color_step();
    shed(allowed + kUsualBits / 3);  // So that on the whole it is as far over as under.
  }

  void fill() {
    resample(1);
    price_ = max(price_ * (bits_ > budget_ ? 1.5f : 0.7f), least_price());
    sweep({goal_.trials, 0, 0, true, budget_ - bits_ - 0.3f});
    if (bits_ > budget_ + kUsualBits * 0.7f) shed(budget_ + kUsualBits / 3);
    if (bits_ <= budget_ && std::ssize(write(picture_, tables_)) <= goal_.bytes) keep_if_best();
  }

  static float yield(const Blob& blob) { return blob.gain / blob.bits; }

  // What a bit gains in the least useful of the blobs that can stay.
  float marginal_price(float allowed) const {
    const float falling = bits_ < allowed - kUsualBits ? 0.8f * price_ : INFINITY;
    std::vector<float> yields;
    std::ranges::transform(picture_.blobs, std::back_inserter(yields), yield);
    if (yields.empty()) return 0.5f * price_;
    const float rank = max(bits_ - allowed, 0) / kUsualBits + kMarginal * yields.size();
    const auto marginal = yields.begin() + static_cast<int>(min(rank, yields.size() - 1));
    std::ranges::nth_element(yields, marginal);
    return max(min(*marginal, falling), least_price());
  }

  // Removes the least useful blobs, until the rest fit, and any that are of no use.
  void shed(float allowed) {
    std::vector<Blob>& blobs = picture_.blobs;
    if (std::erase_if(blobs, [&](const Blob& b) { return yield(b) < least_price() / 2; })) count();
    while (bits_ > allowed && !blobs.empty()) {
      const auto worst = std::ranges::min_element(blobs, {}, yield);
      bits_ -= worst->bits;
      blobs.erase(worst);
      if (bits_ <= allowed || blobs.empty()) count();
    }
  }

  // Rounding a usual blob's colour should cost about as much error as a finer step would in bits.
  void choose_color_step() {
    const float wanted = kStepScale * sqrt(price_ / cells_ * goal_.bytes);
    const auto misfit = [&](int step) { return max(step / wanted, wanted / step); };
    Packed next = picture_;
    next.color_step = std::ranges::min_element(kColorSteps, {}, misfit) - kColorSteps.begin();
    if (next.color_step == picture_.color_step) return;
    for (Blob& blob : next.blobs)
      blob.color = nearest_color(paint_of(picture_, blob.color).color, next);
    if (!next.transparent)
      next.background = nearest_color(paint_of(picture_, next.background).color, next);
    picture_ = next;
    count();
  }

  void keep_if_best() {
    const float error = search_.descend(false);
    if (!best_ || error < least_error_) best_ = picture_, least_error_ = error;
  }

  const Pixels pixels_;
  const int width_, height_;
  const Goal goal_;
  const Tables tables_;
  Random random_;
  Packed picture_;
  Search search_;
  float& price_;
  const float budget_, cells_;
  float bits_ = 0, sharpness_ = 0, least_error_ = 0;
  std::optional<Packed> best_;
};

}  // namespace

float cells_for(int bytes) { return kCellsPerByte * bytes; }

Result pack(Pixels pixels, int width, int height, const Goal& goal, const Tables& tables,
            const std::function<void(float)>& report) {
  return Packer(pixels, width, height, goal, tables).run(report);
}

}  // namespace strokewise::packing
