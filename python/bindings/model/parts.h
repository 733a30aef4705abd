#pragma once

#include "bindings/module.h"

// The parts that `bind_model` joins. Each is defined in the file of its name.
namespace glueball::python {

void bind_initializers(nb::module_& module);
void bind_parameter(nb::module_& module);
void bind_store(nb::module_& module);
void bind_block(nb::module_& module);
void bind_symbol(nb::module_& module);
void bind_mxnet_arrays(nb::module_& module);
void bind_symbol_block(nb::module_& module);
void bind_tracing(nb::module_& module);
void bind_losses(nb::module_& module);
void bind_metrics(nb::module_& module);
void bind_optimizer(nb::module_& module);
void bind_optimizers(nb::module_& module);
void bind_schedules(nb::module_& module);
void bind_distributed(nb::module_& module);
void bind_trainer(nb::module_& module, nb::module_& optim);
void bind_resumable(nb::module_& module);
void bind_dataset(nb::module_& module);
void bind_loader(nb::module_& module);
void bind_data(nb::module_& module);
void bind_models(nb::module_& module);

// In layers/.
void bind_activation_layers(nb::module_& module);
void bind_basic_layers(nb::module_& module);
void bind_container_layers(nb::module_& module);
void bind_convolution_layers(nb::module_& module);
void bind_normalization_layers(nb::module_& module);
void bind_pooling_layers(nb::module_& module);
void bind_shape_layers(nb::module_& module);
void bind_recurrent_layers(nb::module_& module);
void bind_sample_norm_layers(nb::module_& module);
void bind_transformer_layers(nb::module_& module);

}  // namespace glueball::python
