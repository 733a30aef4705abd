#include <cstring>

#include "glueball/base/parallel.h"
#include "glueball/kernels/elementwise/chain.h"
#include "glueball/kernels/elementwise/program.h"
#include "glueball/kernels/elementwise/sweep.h"
#include "glueball/kernels/prefetch.h"

namespace glueball::kernels {

/// One thread's registers for one program.
class Evaluator {
 public:
  Evaluator(const Program& program, const Bindings& bindings)
      : program_(program), bindings_(bindings), gathered_(program.inputs_.size()) {
    for (std::size_t term = 0; term < program.registers_.size(); ++term) {
      const Program::Register& place = program.registers_[term];
      terms_[term] = {&scratch_[place.offset], place.uniform ? 0 : granule * place.element_size};
    }
    for (const Program::Constant& constant : program.constants_) {
      Access().gather(home(constant.term), reinterpret_cast<const std::byte*>(&constant.value),
                      sizeof(double), 0, granule);
    }
    for (std::size_t i = 0; i < program.inputs_.size(); ++i) {
      const Program::Input& input = program.inputs_[i];
      if (program.registers_[input.term].uniform) {
        input.access.gather(home(input.term), bindings.inputs[i], size(input.term), 0, granule);
      }
    }
    execute(program.prologue_, 1);
  }

  void run(const Patch& patch) {
    // From this length on, a row computed where it lies beats several copied into one tile.
    constexpr std::int64_t long_row = 128;
    constexpr std::int64_t rows_ahead = 2;
    const bool by_rows = patch.columns > program_.tile_ / 2 ||
                         (patch.columns >= long_row && patch.columns % granule == 0);
    if (patch.rows == 1 || patch.columns == patch.pitch) {
      const std::int64_t count = patch.columns * patch.rows;
      const std::int64_t swept = run_sweep(patch.first, count);
      run_range(patch.first + swept, count - swept);
    } else if (by_rows) {
      for (std::int64_t row = 0; row < patch.rows; ++row) {
        if (row + rows_ahead < patch.rows) {
          prefetch(patch.first + (row + rows_ahead) * patch.pitch,
                   std::min(patch.columns, program_.tile_));
        }
        run_range(patch.first + row * patch.pitch, patch.columns);
      }
    } else {
      const std::int64_t rows = program_.tile_ / patch.columns;
      for (std::int64_t row = 0; row < patch.rows; row += rows) {
        run_tile({patch.first + row * patch.pitch, patch.columns, std::min(rows, patch.rows - row),
                  patch.pitch});
      }
    }
  }

  /// The value of a uniform float32 term.
  float value_of(int term) {
    float value = 0;
    std::memcpy(&value, home(term), sizeof(value));
    return value;
  }

 private:
  /// What an input's register holds from the tile before.
  struct Gathered {
    std::int64_t phase = -1;
    std::int64_t count = 0;
  };

  std::byte* home(int term) { return &scratch_[program_.registers_[term].offset]; }
  std::int64_t size(int term) const { return program_.registers_[term].element_size; }

  /// Where a sweep finds `term`, which may be in memory or in its register.
  Sweep::Value locate(int term) {
    const Program::Register& place = program_.registers_[term];
    std::byte* data = home(term);
    Sweep::Extent extent = place.uniform ? Sweep::Extent::number : Sweep::Extent::scratch;
    if (place.is_output) {
      const auto& outputs = program_.outputs_;
      data = bindings_.outputs[std::ranges::find(outputs, term) - outputs.begin()];
      extent = Sweep::Extent::array;
    } else if (!place.uniform && place.first_write < 0) {
      const auto& inputs = program_.inputs_;
      const auto index = std::ranges::find(inputs, term, &Program::Input::term) - inputs.begin();
      data = const_cast<std::byte*>(bindings_.inputs[index]);
      extent = Sweep::Extent::array;
    } else if (!place.uniform && place.last_read <= place.first_write + 1) {
      extent = Sweep::Extent::none;
    }
    return {term, extent, reinterpret_cast<float*>(data)};
  }

  /// Computes the start of a range as a sweep if the program is one, and returns how much.
  std::int64_t run_sweep(std::int64_t first, std::int64_t count) {
    // Fewer elements than this are done before the sweep is set up.
    constexpr std::int64_t least_count = 8 * Sweep::stride;
    const auto is_plain = [&](const Program::Input& input) {
      return input.identity || program_.registers_[input.term].uniform;
    };
    const auto& body = program_.body_;
    if (count < least_count || body.size() < 2 || body.size() > Sweep::max_instructions ||
        program_.tile_ < Sweep::stride || !std::ranges::all_of(program_.inputs_, is_plain)) {
      return 0;
    }
    Sweep sweep;
    for (const Program::Instruction& code : body) {
      if (!code.opcode || !sweep.append(*code.opcode, locate(code.result), locate(code.operands[0]),
                                        locate(code.operands[1]))) {
        return 0;
      }
    }
    sweep.finish();
    const std::int64_t swept = count / Sweep::stride * Sweep::stride;
    sweep.run(first, swept);
    return swept;
  }

  /// Asks for a range of every whole array. The processor foresees no jump between rows.
  [[gnu::always_inline]] void prefetch(std::int64_t first, std::int64_t count) const {
    for (std::size_t i = 0; i < program_.inputs_.size(); ++i) {
      if (const Program::Input& input = program_.inputs_[i]; input.identity) {
        prefetch_elements(bindings_.inputs[i] + first * size(input.term), count * size(input.term));
      }
    }
    for (std::size_t i = 0; i < program_.outputs_.size(); ++i) {
      const int term = program_.outputs_[i];
      prefetch_elements(bindings_.outputs[i] + first * size(term), count * size(term));
    }
  }

  void run_range(std::int64_t first, std::int64_t count) {
    for (std::int64_t done = 0; done < count; done += program_.tile_) {
      run_tile({first + done, std::min(program_.tile_, count - done)});
    }
  }

  // A tile of whole, adjacent granules is read and written where it lies. Any other goes through
  // the registers, whose padding takes the overhang.
  void run_tile(const Patch& tile) {
    const bool in_place = tile.rows == 1 && tile.columns % granule == 0;
    for (std::size_t i = 0; i < program_.inputs_.size(); ++i) {
      load(i, tile, in_place);
    }
    for (std::size_t i = 0; i < program_.outputs_.size(); ++i) {
      const int term = program_.outputs_[i];
      terms_[term].data = in_place ? bindings_.outputs[i] + tile.first * size(term) : home(term);
    }
    execute(program_.body_, ceil_div(tile.rows * tile.columns, granule));
    for (std::size_t i = 0; !in_place && i < program_.outputs_.size(); ++i) {
      const int term = program_.outputs_[i];
      for (std::int64_t row = 0; row < tile.rows; ++row) {
        std::memcpy(bindings_.outputs[i] + (tile.first + row * tile.pitch) * size(term),
                    home(term) + row * tile.columns * size(term), tile.columns * size(term));
      }
    }
  }

  void load(std::size_t index, const Patch& tile, bool in_place) {
    const Program::Input& input = program_.inputs_[index];
    const std::byte* array = bindings_.inputs[index];
    const int term = input.term;
    if (program_.registers_[term].uniform) {
      return;
    }
    if (input.identity && in_place) {
      terms_[term].data = array + tile.first * size(term);
      return;
    }
    terms_[term].data = home(term);
    const Gathered wanted{tile.first % input.access.period(), tile.rows * tile.columns};
    if (gathered_[index].phase == wanted.phase && gathered_[index].count >= wanted.count) {
      return;
    }
    gathered_[index] = wanted;
    const std::int64_t row_bytes = tile.columns * size(term);
    for (std::int64_t row = 0; row < tile.rows; ++row) {
      const std::int64_t first = tile.first + row * tile.pitch;
      if (input.identity) {
        std::memcpy(home(term) + row * row_bytes, array + first * size(term), row_bytes);
      } else {
        input.access.gather(home(term) + row * row_bytes, array, size(term), first, tile.columns);
      }
    }
    // Leftover bits could be subnormals, which are slow, or bools other than 0 and 1.
    std::memset(home(term) + tile.rows * row_bytes, 0,
                (round_up(wanted.count, granule) - wanted.count) * size(term));
  }

  template <class Instructions>
  void execute(const Instructions& instructions, std::int64_t granules) {
    for (const Program::Instruction& instruction : instructions) {
      const auto& [a, b, c] = instruction.operands;
      const std::array sources = {terms_[a], terms_[b], terms_[c]};
      instruction.loop(const_cast<std::byte*>(terms_[instruction.result].data), sources.data(),
                       granules);
    }
  }

  const Program& program_;
  const Bindings& bindings_;
  SmallVector<Gathered, Program::max_terms> gathered_;
  std::array<Source, Program::max_terms> terms_;
  alignas(64) std::array<std::byte, Program::scratch_bytes> scratch_;
};

float Program::value_of(const Bindings& bindings, int term) const {
  return Evaluator(*this, bindings).value_of(term);
}

void Program::run(const Bindings& bindings, const Patch& patch) const {
  // A chain saves the passes between instructions, but wastes lanes on very few channels.
  constexpr std::int64_t least_channels = 8;
  // Fewer elements than this are done before a chain is matched.
  constexpr std::int64_t least_count = 1024;
  const auto head = std::find_if(inputs_.begin(), inputs_.end(),
                                 [](const Input& input) { return input.identity; });
  if (body_.size() > 1 && head != inputs_.end() && patch.rows * patch.columns >= least_count) {
    const auto index = static_cast<int>(head - inputs_.begin());
    Chain chain;
    if (as_chain(bindings, index, chain) &&
        (chain.channels == 0 || chain.channels >= least_channels)) {
      run_chain(chain, reinterpret_cast<const float*>(bindings.inputs[index]), patch);
      return;
    }
  }
  Evaluator(*this, bindings).run(patch);
}

void Program::run(const Bindings& bindings) const {
  // Fewer tiles than this are done before a second thread could fetch them.
  constexpr std::int64_t tiles_worth_a_thread = 32;
  parallel_ranges(count_, tiles_worth_a_thread * tile_, [&](std::int64_t first, std::int64_t last) {
    run(bindings, {first, last - first});
  });
}

}  // namespace glueball::kernels
