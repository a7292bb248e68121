// The weights of the packed format's symbols. They start as learned, and adapt to each picture.
#pragma once

#include <string_view>

#include "pack/range_coder.hpp"

namespace strokewise::packing {

// A word is a table, and a character is the root of a weight.
extern const std::string_view kLearnedTables;
constexpr char kZeroCharacter = '"';
constexpr int kWeightOfUse = 256;

// The first of each kind of table.
enum Table {
  kFinenessTable,
  kColorStepTable,
  kCountTables,
  kMajorTables = kCountTables + 2,
  kThinnessTables = kMajorTables + 3,
  kAngleTables = kThinnessTables + 5,
  kSoftnessTables = kAngleTables + 4,
  kOpacityTables = kSoftnessTables + 3,
  kLumaTables = kOpacityTables + 2,
  kOrangeTable = kLumaTables + 3,
  kGreenTable,
  kTableCount
};

// In these, the last symbol means that a further one follows, and is added.
inline bool is_open(int table) {
  return (table >= kCountTables && table < kAngleTables) || table >= kLumaTables;
}

class Tables {
 public:
  explicit Tables(std::string_view text) {
    for (const char character : text) {
      if (character == ' ') {
        starts_.push_back(weights_.size());
      } else {
        weights_.push_back((character - kZeroCharacter) * (character - kZeroCharacter));
      }
    }
    starts_.push_back(weights_.size());
  }

  Weights operator[](int table) const {
    return Weights(weights_).subspan(starts_[table], starts_[table + 1] - starts_[table]);
  }

  template <class Coder>
  int code(Coder& coder, int table, int value) {
    const int last = static_cast<int>((*this)[table].size()) - 1;
    for (int passed = 0; passed < kLargest; passed += last) {
      const int symbol = coder.choose((*this)[table], std::min(value - passed, last));
      weights_[starts_[table] + symbol] += kWeightOfUse;
      if (symbol < last || !is_open(table)) return passed + symbol;
    }
    throw Damaged();
  }

 private:
  static constexpr int kLargest = 4096;  // No valid number is so large.

  std::vector<int> weights_, starts_{0};
};

}  // namespace strokewise::packing
