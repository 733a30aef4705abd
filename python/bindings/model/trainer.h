#pragma once

#include "bindings/casters.h"
#include "glueball/train/trainer.h"

namespace glueball::python {

/// The trainer inside `object`. It raises if that is none.
Trainer& trainer_in(nb::handle object);

}  // namespace glueball::python
