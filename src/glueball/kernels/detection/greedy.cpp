#include "glueball/kernels/detection/greedy.h"

#include <algorithm>
#include <vector>

#include "glueball/base/parallel.h"
#include "glueball/kernels/visit_float.h"

namespace glueball::kernels {
namespace {

// The positions of the `most` best scores above `threshold`, from the best down.
template <class T>
std::vector<std::int64_t> ranking(const T* scores, std::int64_t count, double threshold,
                                  std::int64_t most) {
  std::vector<std::int64_t> order;
  for (std::int64_t i = 0; i < count; ++i) {
    if (scores[i] > static_cast<T>(threshold)) {
      order.push_back(i);
    }
  }
  const auto is_better = [&](std::int64_t a, std::int64_t b) {
    return scores[a] > scores[b] || (scores[a] == scores[b] && a < b);
  };
  if (most < std::ssize(order)) {
    std::nth_element(order.begin(), order.begin() + most, order.end(), is_better);
    order.resize(most);
  }
  std::sort(order.begin(), order.end(), is_better);
  return order;
}

template <class T>
struct Box {
  T left;
  T top;
  T right;
  T bottom;
  std::int64_t label;

  T area() const { return std::max<T>(right - left, 0) * std::max<T>(bottom - top, 0); }
  T iou(const Box& other) const {
    const T shared = Box{std::max(left, other.left), std::max(top, other.top),
                         std::min(right, other.right), std::min(bottom, other.bottom), label}
                         .area();
    return shared / (area() + other.area() - shared);
  }
};

template <class T>
void suppress_set(const Suppression& task, const T* corners, const T* scores,
                  const std::int64_t* classes, std::int64_t* kept) {
  std::fill_n(kept, task.count, -1);
  std::vector<Box<T>> winners;
  for (const std::int64_t i : ranking(scores, task.boxes, task.score_threshold, task.candidates)) {
    if (std::ssize(winners) == task.count) {
      return;
    }
    const T* at = corners + 4 * i;
    const Box<T> box = {at[0], at[1], at[2], at[3], classes[i]};
    if (std::none_of(winners.begin(), winners.end(), [&](const Box<T>& winner) {
          return winner.label == box.label && winner.iou(box) > task.iou_threshold;
        })) {
      kept[winners.size()] = i;
      winners.push_back(box);
    }
  }
}

template <class T>
void match_matrix(const Matching& task, const T* scores, std::int64_t* of_rows,
                  std::int64_t* of_columns) {
  std::fill_n(of_rows, task.rows, -1);
  std::fill_n(of_columns, task.columns, -1);
  const std::int64_t cells = task.rows * task.columns;
  std::int64_t pairs = 0;
  for (const std::int64_t cell : ranking(scores, cells, task.threshold, cells)) {
    const std::int64_t row = cell / task.columns;
    const std::int64_t column = cell % task.columns;
    if (pairs < task.limit && of_rows[row] < 0 && of_columns[column] < 0) {
      of_rows[row] = column;
      of_columns[column] = row;
      ++pairs;
    }
  }
}

}  // namespace

void suppress(const Suppression& task, const void* corners, const void* scores,
              const std::int64_t* classes, std::int64_t* kept) {
  visit_float(task.dtype, [&]<class T>(T) {
    parallel_for(task.batch, [&](std::int64_t set) {
      const std::int64_t first = set * task.boxes;
      suppress_set(task, elements<T>(corners) + 4 * first, elements<T>(scores) + first,
                   classes + first, kept + set * task.count);
    });
  });
}

void match(const Matching& task, const void* scores, std::int64_t* of_rows,
           std::int64_t* of_columns) {
  visit_float(task.dtype, [&]<class T>(T) {
    parallel_for(task.batch, [&](std::int64_t i) {
      match_matrix(task, elements<T>(scores) + i * task.rows * task.columns,
                   of_rows + i * task.rows, of_columns + i * task.columns);
    });
  });
}

}  // namespace glueball::kernels
