#include "glueball/nn/activation.h"

#include "bindings/model/block.h"
#include "bindings/model/parts.h"

namespace glueball::python {

void bind_activation_layers(nb::module_& module) {
  BlockClass<nn::ReLU>(module, "ReLU", "`relu` as a layer.").constructor([] { return nn::ReLU(); });
}

}  // namespace glueball::python
