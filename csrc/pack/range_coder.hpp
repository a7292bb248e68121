// Three coders with one interface, so that the format is written down once for all of them. A call
// takes the weights and the value, and gives the value: the decoder ignores the one that it takes.
#pragma once

#include <cmath>
#include <cstdint>
#include <numeric>
#include <span>
#include <stdexcept>
#include <vector>

namespace strokewise::packing {

using Weights = std::span<const int>;
using Bytes = std::vector<uint8_t>;

struct Damaged : std::invalid_argument {
  Damaged() : std::invalid_argument("it is damaged or cut short") {}
};

// A range has 33 to 40 bits, which JavaScript's numbers hold exactly.
constexpr uint64_t kLeastRange = uint64_t{1} << 32;
// So many of the last bytes are zeros, and are left out.
constexpr size_t kFewestDropped = 4, kMostDropped = 5;

inline int total_of(Weights weights) { return std::accumulate(weights.begin(), weights.end(), 0); }

class Encoder {
 public:
  Encoder() { widen(); }

  int choose(Weights weights, int value) {
    narrow(total_of(weights.first(value)), weights[value], total_of(weights));
    return value;
  }
  int uniform(int count, int value) {
    narrow(value, 1, count);
    return value;
  }

  Bytes finish() {
    uint64_t tail = 0;
    for (const uint8_t byte : std::span(low_).last(kMostDropped)) tail = tail << 8 | byte;
    const auto to_zeros = [&](size_t count) { return -tail % (uint64_t{1} << 8 * count); };
    const bool can_drop_most = to_zeros(kMostDropped) < range_ && low_.size() > kMostDropped;
    const size_t dropped = can_drop_most ? kMostDropped : kFewestDropped;
    add(to_zeros(dropped));
    return {low_.begin(), low_.end() - dropped};
  }

 private:
  void narrow(int start, int weight, int total) {
    add((range_ /= total) * start);
    range_ *= weight;
    widen();
  }
  void widen() {
    for (; range_ <= kLeastRange; range_ <<= 8) low_.push_back(0);
  }
  void add(uint64_t amount) {
    for (auto byte = low_.rbegin(); amount; amount >>= 8) {
      amount += *byte;
      *byte++ = static_cast<uint8_t>(amount);
    }
  }

  uint64_t range_ = 1;
  Bytes low_;
};

class Decoder {
 public:
  explicit Decoder(std::span<const uint8_t> data) : data_(data) { widen(); }

  int choose(Weights weights, int) {
    int value = 0, start = 0;
    for (const int point = locate(total_of(weights)); start + weights[value] <= point;)
      start += weights[value++];
    narrow(start, weights[value]);
    return value;
  }
  int uniform(int count, int) {
    const int value = locate(count);
    narrow(value, 1);
    return value;
  }

  void finish() const {
    if (read_ < data_.size() + kFewestDropped) throw Damaged();
  }

 private:
  int locate(int total) {
    const uint64_t point = code_ / (range_ /= total);
    if (point >= static_cast<uint64_t>(total)) throw Damaged();
    return static_cast<int>(point);
  }
  void narrow(int start, int weight) {
    code_ -= range_ * start;
    range_ *= weight;
    widen();
  }
  void widen() {
    for (; range_ <= kLeastRange; range_ <<= 8, ++read_)
      code_ = code_ << 8 | (read_ < data_.size() ? data_[read_] : 0);
    if (read_ > data_.size() + kMostDropped) throw Damaged();
  }

  std::span<const uint8_t> data_;
  size_t read_ = 0;
  uint64_t range_ = 1, code_ = 0;
};

// Counts the bits, in a fraction of the encoder's time.
class Counter {
 public:
  int choose(Weights weights, int value) {
    count(static_cast<double>(total_of(weights)) / weights[value]);
    return value;
  }
  int uniform(int total, int value) {
    count(total);
    return value;
  }
  float bits() const { return bits_ + std::log2(odds_); }

 private:
  void count(double odds) {
    if ((odds_ *= odds) > 0x1p256) odds_ *= 0x1p-256, bits_ += 256;
  }

  double odds_ = 1, bits_ = 0;
};

}  // namespace strokewise::packing
