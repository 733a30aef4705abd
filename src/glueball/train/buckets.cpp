#include "glueball/train/buckets.h"

#include "glueball/engine/value.h"
#include "glueball/hybrid/region.h"
#include "glueball/ops/indexing.h"
#include "glueball/ops/operators.h"
#include "glueball/ops/precision.h"
#include "glueball/ops/shape.h"

namespace glueball::distributed {
namespace {

using engine::Layout;
using engine::layout_of;

// Enough to hide a network's latency, and little enough to stay in cache between the passes.
constexpr std::int64_t bucket_elements = std::int64_t{1} << 20;
// From this size on, copying a tensor into a bucket costs more than messages of its own do.
constexpr std::int64_t lone_elements = bucket_elements / 8;

DType summed_as(const Tensor& value) {
  return is_half(value.dtype()) ? DType::float32 : value.dtype();
}

bool share_a_bucket(const Tensor& a, const Tensor& b) {
  return summed_as(a) == summed_as(b) && layout_of(a).count() < lone_elements &&
         layout_of(b).count() < lone_elements;
}

/// The elements of `values` in a row.
Tensor pack(std::span<const Tensor> values, std::int64_t count) {
  const DType dtype = summed_as(values[0]);
  const Layout& first = layout_of(values[0]);
  if (values.size() == 1 && first.dtype == dtype && first.is_dense(engine::Order::row_major)) {
    return reshape(detach(values[0]), {count});
  }
  return engine::make_tensor(Layout::dense(dtype, {count}), [&](std::byte* next) {
    for (const Tensor& value : values) {
      value.copy_to(next, dtype);
      next += layout_of(value).count() * size_of(dtype);
    }
  });
}

/// A bucket's cut into one run of elements for each rank.
struct Shares {
  std::int64_t start(int rank) const { return count * rank / ranks; }
  std::int64_t length(int rank) const { return start(rank + 1) - start(rank); }

  template <class Byte>
  std::vector<std::span<Byte>> of(Byte* bucket) const {
    std::vector<std::span<Byte>> runs;
    for (int rank = 0; rank < ranks; ++rank) {
      runs.emplace_back(bucket + start(rank) * size_of(dtype), length(rank) * size_of(dtype));
    }
    return runs;
  }

  DType dtype;
  std::int64_t count;
  int ranks;
};

/// The sum of this rank's share of every rank's bucket.
Tensor sum_own_share(Transport& transport, const Tensor& bucket, const Shares& shares) {
  const int own = transport.rank();
  const Layout layout = Layout::dense(shares.dtype, {shares.length(own)});
  Tensors terms(shares.ranks);
  std::vector<std::span<std::byte>> incoming(shares.ranks);
  for (int rank = 0; rank < shares.ranks; ++rank) {
    terms[rank] = rank == own ? bucket[Slice(shares.start(own), shares.start(own + 1))]
                              : engine::make_tensor(layout, [&](std::byte* data) {
                                  incoming[rank] = std::span(data, layout.bytes());
                                });
  }
  transport.exchange(shares.of(engine::read(bucket)), incoming);
  // The first addition commutes, so it can write over a term that came from another rank.
  const int first = own == 0 ? 1 : 0;
  Tensor total = std::move(terms[first]);
  total += terms[1 - first];
  for (int rank = 2; rank < shares.ranks; ++rank) {
    total += terms[rank];
  }
  return total;
}

// Each rank adds up one share and hands it to all. So a rank sends less than twice the bucket,
// as in a ring, but the order of the terms is the same for every element.
Tensor sum_bucket(Transport& transport, const Tensor& bucket) {
  const Layout& layout = layout_of(bucket);
  const Shares shares{.dtype = layout.dtype, .count = layout.count(), .ranks = transport.size()};
  const Tensor share = sum_own_share(transport, bucket, shares);
  return engine::make_tensor(layout, [&](std::byte* data) {
    const std::vector<std::span<std::byte>> runs = shares.of(data);
    const std::span<std::byte> own = runs[transport.rank()];
    share.copy_to(own.data(), layout.dtype);
    transport.exchange(std::vector<std::span<const std::byte>>(runs.size(), own), runs);
  });
}

}  // namespace

Tensors sum_in_buckets(Transport& transport, const Tensors& values) {
  const hybrid::ForceEager eager;
  Tensors sums;
  for (auto first = values.begin(); first != values.end();) {
    auto last = first + 1;
    std::int64_t count = layout_of(*first).count();
    while (last != values.end() && count < bucket_elements && share_a_bucket(*first, *last)) {
      count += layout_of(*last++).count();
    }
    const Tensor total = sum_bucket(transport, pack({first, last}, count));
    for (std::int64_t start = 0; first != last; ++first) {
      const Layout& layout = layout_of(*first);
      const Tensor run = total[Slice(start, start + layout.count())];
      sums.push_back(narrow(reshape(run, first->shape()), layout.dtype));
      start += layout.count();
    }
  }
  return sums;
}

}  // namespace glueball::distributed
