#pragma once

#include "glueball/engine/expression.h"
#include "glueball/engine/kernel_arguments.h"
#include "glueball/engine/thread_state.h"

// The steps that eager calls and plans have in common. There is no other way to reach a kernel.

namespace glueball::engine {

/// Appends an element-wise operator to `program`, and returns its result as a `dtype`.
Term lower(const Op& op, Words attributes, kernels::Program& program, std::span<const Term> terms,
           std::span<const Layout* const> layouts, DType dtype);

/// Runs an operator that has a kernel of its own.
void run_kernel(const Op& op, Words attributes, const KernelArguments& arguments);

/// Runs `task` at once. Its outputs have memory.
void execute(const Task& task);

}  // namespace glueball::engine
