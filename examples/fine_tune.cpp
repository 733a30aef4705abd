// Fine-tunes a pretrained ResNet on a folder of images, and exports it.
//
// Usage: [mpirun -n 2] fine_tune WEIGHTS IMAGES OUTPUT [EPOCHS [SIZE]]
//
// WEIGHTS has config.json and model.safetensors, as timm/resnet18.a1_in1k on the Hugging Face Hub
// does. IMAGES has a folder for each class. After Ctrl-C, the same command goes on.

#include <glueball/glueball.h>

#include <cstdio>
#include <fstream>
#include <string>

namespace gb = glueball;
namespace data = glueball::data;
namespace transforms = glueball::data::transforms;

namespace {

struct Settings {
  std::string weights;
  std::string images;
  std::string output;
  std::int64_t epochs;
  std::int64_t size;
};

/// Batches of the images after `crop`, scaled as ImageNet's were.
data::DataLoader batches_of(const data::SharedDataset& images, const data::Transform& crop,
                            bool shuffle, const gb::distributed::Group& group) {
  const data::Transform prepare =
      transforms::compose({crop, transforms::to_tensor(),
                           transforms::normalize({0.485, 0.456, 0.406}, {0.229, 0.224, 0.225})});
  return data::DataLoader(data::transform_first(images, prepare), {.batch_size = 32,
                                                                   .shuffle = shuffle,
                                                                   .workers = 1,
                                                                   .rank = group.rank(),
                                                                   .ranks = group.size()});
}

void fine_tune(const Settings& settings) {
  const gb::distributed::Group group = gb::distributed::init();
  const std::int64_t size = settings.size;
  const auto images = std::make_shared<data::ImageFolder>(settings.images);
  const auto parts = data::random_split(images, {0.9, 0.1});
  const data::Transform augment =
      transforms::compose({transforms::random_resized_crop(size, size, {.scale = {0.6, 1}}),
                           transforms::random_horizontal_flip()});
  const data::Transform center = transforms::compose(
      {transforms::resize_shorter_side(size), transforms::center_crop(size, size)});
  data::DataLoader training = batches_of(parts[0], augment, /*shuffle=*/true, group);
  data::DataLoader validation = batches_of(parts[1], center, /*shuffle=*/false, group);

  const auto net = gb::models::load_pretrained<gb::models::ResNet>(settings.weights);
  net->remove("head");
  net->add<gb::nn::Dense>("head", std::ssize(images->classes()));
  net->hybridize();

  // The warm-up keeps the new head's first gradients from undoing what the rest knows.
  const std::int64_t steps = settings.epochs * training.size();
  const gb::optim::Cosine schedule({.peak = 3e-3, .steps = steps, .warmup_steps = steps / 10});
  gb::Trainer trainer(net->collect_params(), gb::optim::AdamW({.learning_rate = schedule}),
                      {.group = group});
  gb::fit(*net, gb::loss::SoftmaxCrossEntropy(), trainer, training,
          {.epochs = settings.epochs,
           .validation = &validation,
           .metrics = {gb::metric::Accuracy()},
           .monitor = "validation_accuracy",
           .patience = 3,
           .restore_best = true,
           .checkpoints = settings.output,
           .log = settings.output + "/log.jsonl",
           .progress = true});
  if (group.rank() != 0) {
    return;
  }

  const std::string file = settings.output + "/model.glueball";
  gb::export_model(*net, file, {{gb::zeros({2, 3, size, size})}},
                   {.dynamic = {{"x", {{0, "batch"}}}}});
  std::ofstream classes(settings.output + "/classes.txt");
  for (const std::string& name : images->classes()) {
    classes << name << '\n';
  }

  gb::nn::SymbolBlock imported = gb::import_model(file);
  data::DataLoader whole = batches_of(parts[1], center, /*shuffle=*/false, {});
  const gb::Figures figures =
      gb::evaluate(imported, {}, whole, {.metrics = {gb::metric::Accuracy()}});
  std::printf("%s: validation accuracy %.4f\n", file.c_str(), figures["accuracy"]);
}

}  // namespace

int main(int argc, char** argv) {
  if (argc < 4 || argc > 6) {
    std::fprintf(stderr, "usage: fine_tune WEIGHTS IMAGES OUTPUT [EPOCHS [SIZE]]\n");
    return 2;
  }
  try {
    fine_tune({.weights = argv[1],
               .images = argv[2],
               .output = argv[3],
               .epochs = argc > 4 ? std::stoll(argv[4]) : 5,
               .size = argc > 5 ? std::stoll(argv[5]) : 224});
  } catch (const std::exception& error) {
    std::fprintf(stderr, "error: %s\n", error.what());
    return 1;
  }
}
