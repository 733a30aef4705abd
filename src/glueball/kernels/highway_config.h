#pragma once

// Include this before any Highway header. It picks the targets that kernels are compiled for:
// AVX-512, AVX2 and SSSE3 on x86, and NEON on Arm. Others would only add build time and size.

#include <hwy/base.h>

#define GLUEBALL_HIGHWAY_TARGETS (HWY_AVX3 | HWY_AVX2 | HWY_SSSE3 | HWY_NEON | GLUEBALL_FALLBACKS)
#define GLUEBALL_FALLBACKS (HWY_EMU128 | HWY_SCALAR)
#define HWY_DISABLED_TARGETS (~GLUEBALL_HIGHWAY_TARGETS)
