#pragma once

namespace glueball::bench {

/// Runs about `flops` floating-point operations on each thread, as float32 multiply-adds that never
/// leave the registers, and returns how many were run in all.
double run_at_peak(double flops);

}  // namespace glueball::bench
