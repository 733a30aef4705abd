#include "glueball/kernels/scratch.h"

#include <algorithm>
#include <array>
#include <utility>

#include "glueball/base/sanitizer.h"

namespace glueball::kernels {
namespace {

// A larger block would not stay in L2 anyway.
constexpr std::size_t most_bytes = addresses_are_watched ? 0 : 1 << 20;

// A destructor that runs after the shelf's may still call a kernel.
constinit thread_local bool shelf_is_gone = false;

/// A thread's idle blocks. Few tasks hold more than this many at once.
struct Shelf {
  ~Shelf() { shelf_is_gone = true; }

  std::array<Buffer, 4> blocks;
};

thread_local Shelf shelf;

}  // namespace

Scratch::Scratch(std::size_t bytes) {
  Buffer* best = nullptr;
  if (bytes <= most_bytes && !shelf_is_gone) {
    for (Buffer& block : shelf.blocks) {
      if (block.size() >= bytes && (best == nullptr || block.size() < best->size())) {
        best = &block;
      }
    }
  }
  buffer_ = best != nullptr ? std::exchange(*best, {}) : Buffer(bytes);
}

Scratch::~Scratch() {
  if (buffer_.size() > 0 && buffer_.size() <= most_bytes && !shelf_is_gone) {
    Buffer& smallest = *std::ranges::min_element(shelf.blocks, {}, &Buffer::size);
    if (smallest.size() < buffer_.size()) {
      std::swap(smallest, buffer_);
    }
  }
}

}  // namespace glueball::kernels
