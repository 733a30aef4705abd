#include "glueball/base/memory.h"

#include <pthread.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cstdlib>
#include <list>
#include <map>
#include <memory>
#include <mutex>
#include <new>
#include <unordered_map>

#include "glueball/base/sanitizer.h"

namespace glueball {
namespace {

constexpr std::size_t largest_small_block = 16 << 10;
constexpr std::size_t huge_page = 2 << 20;

void* system_allocate(std::size_t bytes) noexcept {
  void* block = nullptr;
  const bool huge = bytes >= 2 * huge_page;
  if (posix_memalign(&block, huge ? huge_page : block_alignment, bytes) != 0) {
    return nullptr;
  }
#ifdef MADV_HUGEPAGE
  if (huge) {
    madvise(block, bytes, MADV_HUGEPAGE);
  }
#endif
  return block;
}

// `free` may keep the pages, and they then count as the process's while nothing uses them.
void system_release(void* block, std::size_t bytes) noexcept {
  static const auto page = static_cast<std::size_t>(sysconf(_SC_PAGESIZE));
  void* first_page = block;
  if (std::align(page, page, first_page, bytes) != nullptr) {
    madvise(first_page, bytes / page * page, MADV_DONTNEED);
  }
  std::free(block);
}

void* or_throw(void* block) {
  if (block == nullptr) {
    throw std::bad_alloc();
  }
  return block;
}

/// One thread's free small blocks: a list for each power of two, linked through the blocks.
class SmallBlocks {
 public:
  void* allocate(std::size_t bytes) {
    List& list = lists_[size_class(bytes)];
    if (list.head == nullptr) [[unlikely]] {
      return or_throw(system_allocate(class_bytes(bytes)));
    }
    list.bytes -= class_bytes(bytes);
    return std::exchange(list.head, list.head->next);
  }

  void free(void* block, std::size_t bytes) {
    List& list = lists_[size_class(bytes)];
    if (list.bytes >= limit_ && !raise_limit()) [[unlikely]] {
      std::free(block);
      return;
    }
    list.head = new (block) Link{list.head};
    list.bytes += class_bytes(bytes);
  }

 private:
  struct Link {
    Link* next;
  };
  struct List {
    Link* head = nullptr;
    std::size_t bytes = 0;
  };

  /// Empties the lists when the thread ends. It is apart from them so that they stay usable, with
  /// a limit of zero, by the destructors that run after it.
  struct Drain {
    SmallBlocks& blocks;
    ~Drain() {
      blocks.limit_ = 0;
      for (List& list : blocks.lists_) {
        while (list.head != nullptr) {
          std::free(std::exchange(list.head, list.head->next));
        }
      }
    }
  };

  static int size_class(std::size_t bytes) {
    return static_cast<int>(std::bit_width((std::max<std::size_t>(bytes, 1) - 1) / 64));
  }
  static std::size_t class_bytes(std::size_t bytes) { return std::size_t{64} << size_class(bytes); }

  [[gnu::noinline]] bool raise_limit() {
    if (std::exchange(started_, true)) {
      return false;
    }
    thread_local const Drain drain{*this};
    limit_ = 2 << 20;  // Holds the records of the longest graph.
    return true;
  }

  std::array<List, std::bit_width(largest_small_block / 64)> lists_{};
  std::size_t limit_ = 0;
  bool started_ = false;
};

/// The process's free large blocks. The oldest go back to the system when the blocks in use and
/// the free ones together pass one and a half times the most that was ever in use.
class LargeBlocks {
 public:
  static int hook_fork() {
    const auto unlock = [] { instance().mutex_.unlock(); };
    return pthread_atfork([] { instance().mutex_.lock(); }, unlock, unlock);
  }

  static LargeBlocks& instance() {
    static auto* blocks = new LargeBlocks;  // Never destroyed: static tensors may outlive it.
    return *blocks;
  }

  void* allocate(std::size_t requested) {
    std::size_t bytes = class_bytes(requested);
    const std::lock_guard lock(mutex_);
    void* block = take_best(bytes);
    if (block == nullptr) {
      const std::size_t peak = std::max(peak_, used_ + bytes);
      trim(peak + peak / 2 - used_ - bytes);
      block = system_allocate(bytes);
    }
    if (block == nullptr) {
      trim(0);
      block = or_throw(system_allocate(bytes));
    }
    used_ += bytes;
    peak_ = std::max(peak_, used_);
    return block;
  }

  void free(void* block, std::size_t requested) noexcept {
    const std::lock_guard lock(mutex_);
    const auto loan = oversized_.extract(block);
    const std::size_t bytes = loan.empty() ? class_bytes(requested) : loan.mapped();
    used_ -= bytes;
    try {
      std::list<Block> entry = {{block, bytes}};
      by_size_.emplace(bytes, entry.begin());
      by_age_.splice(by_age_.end(), entry);
      free_ += bytes;
    } catch (const std::bad_alloc&) {
      std::free(block);
    }
  }

 private:
  struct Block {
    void* data;
    std::size_t bytes;
  };
  using BySize = std::multimap<std::size_t, std::list<Block>::iterator>;

  // Eight classes for each power of two waste at most an eighth.
  static std::size_t class_bytes(std::size_t bytes) {
    const std::size_t step = std::bit_floor(bytes) / 8;
    return (bytes + step - 1) / step * step;
  }

  void* remove(BySize::iterator entry) {
    void* block = entry->second->data;
    free_ -= entry->first;
    by_age_.erase(entry->second);
    by_size_.erase(entry);
    return block;
  }

  // Takes the smallest block that serves, if at most half of it would be idle, and raises `bytes`
  // to its size. Layers of other sizes thus share memory. Among equals, the newest is the likeliest
  // to be in cache still.
  void* take_best(std::size_t& bytes) {
    const auto fit = by_size_.lower_bound(bytes);
    if (fit == by_size_.end() || fit->first / 2 > bytes) {
      return nullptr;
    }
    const auto newest = std::prev(by_size_.upper_bound(fit->first));
    if (fit->first > bytes) {
      oversized_.emplace(newest->second->data, fit->first);
      bytes = fit->first;
    }
    return remove(newest);
  }

  void trim(std::size_t bytes_to_keep) {
    while (free_ > bytes_to_keep) {
      const std::size_t bytes = by_age_.front().bytes;
      system_release(remove(by_size_.lower_bound(bytes)), bytes);
    }
  }

  std::mutex mutex_;
  std::list<Block> by_age_;
  BySize by_size_;
  /// The sizes of the blocks in use that are of a larger class than was asked for.
  std::unordered_map<void*, std::size_t> oversized_;
  std::size_t used_ = 0;
  std::size_t peak_ = 0;
  std::size_t free_ = 0;
};

constinit thread_local SmallBlocks small_blocks;

// `fork` calls the first hook last. This lock must be the last: threads allocate under the others.
const int fork_hook = LargeBlocks::hook_fork();

}  // namespace

void* allocate_block(std::size_t bytes) {
  if (addresses_are_watched) {
    return or_throw(system_allocate(std::max<std::size_t>(bytes, 1)));
  }
  return bytes <= largest_small_block ? small_blocks.allocate(bytes)
                                      : LargeBlocks::instance().allocate(bytes);
}

void free_block(void* block, std::size_t bytes) noexcept {
  if (addresses_are_watched) {
    std::free(block);
  } else if (bytes <= largest_small_block) {
    small_blocks.free(block, bytes);
  } else {
    LargeBlocks::instance().free(block, bytes);
  }
}

}  // namespace glueball
