#include "bindings/model/data_parts.h"
#include "bindings/model/fit.h"
#include "bindings/model/parts.h"
#include "bindings/model/settings.h"

namespace glueball::python {

void bind_model(nb::module_& module) {
  nb::module_ init = module.def_submodule("init");
  bind_initializers(init);
  bind_parameter(module);
  bind_store(module);
  bind_resumable(module);

  nb::module_ layers = module.def_submodule("nn");
  bind_block(layers);
  bind_activation_layers(layers);
  bind_basic_layers(layers);
  bind_container_layers(layers);
  bind_convolution_layers(layers);
  bind_normalization_layers(layers);
  bind_pooling_layers(layers);
  bind_shape_layers(layers);
  bind_recurrent_layers(layers);
  bind_sample_norm_layers(layers);
  bind_transformer_layers(layers);

  nb::module_ symbol = module.def_submodule("symbol");
  bind_symbol(symbol);
  bind_mxnet_arrays(symbol);
  bind_symbol_block(layers);
  bind_tracing(layers);

  nb::module_ loss = module.def_submodule("loss");
  bind_losses(loss);

  nb::module_ metric = module.def_submodule("metric");
  bind_metrics(metric);

  nb::module_ distributed = module.def_submodule("distributed");
  bind_distributed(distributed);

  nb::module_ optim = module.def_submodule("optim");
  bind_schedules(optim);
  bind_optimizer(optim);
  bind_optimizers(optim);
  bind_trainer(module, optim);

  nb::module_ data = module.def_submodule("data");
  bind_dataset(data);
  bind_loader(data);
  bind_data(data);
  bind_image_datasets(data);
  bind_records(data);
  nb::module_ transforms = module.def_submodule("_transforms");
  bind_transforms(transforms);

  nb::module_ models = module.def_submodule("models");
  bind_models(models);

  bind_fit(module);

  for (const nb::module_& classes : {init, layers, loss, models, optim}) {
    guard_settings(classes);
  }
}

}  // namespace glueball::python
