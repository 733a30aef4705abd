// The only file that includes CLI11, which is slow to compile.
#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>

#include "cli/cli.h"
#include "cli/commands.h"
#include "cli/terminal.h"
#include "glueball/base/version.h"

namespace glueball::cli {
namespace {

using Words = std::vector<std::string>;

CLI::Range count() { return {1, 1'000'000, "COUNT"}; }

CLI::Option* add_text(CLI::App& app, const char* name, const char* form, std::string& value,
                      const char* help) {
  return app.add_option(name, value, help)->type_name(form);
}

/// A flag that may repeat. Each takes one word, so that the model's path can follow.
CLI::Option* add_list(CLI::App& app, const char* name, const char* form, Words& values,
                      const char* help) {
  return app.add_option(name, values, help)->type_name(form)->allow_extra_args(false);
}

CLI::App& add_command(CLI::App& app, const char* name, const char* help, ModelFlags& flags) {
  CLI::App& command = *app.add_subcommand(name, help);
  add_text(command, "MODEL", "", flags.path, "The model's file")->required();
  command.option_defaults()->group("The model");
  add_text(command, "--params", "FILE", flags.params,
           "The weights; by default the last epoch beside x-symbol.json");
  command.add_flag("--fresh-weights", flags.fresh_weights, "Initialise the weights instead")
      ->excludes("--params");
  command.add_flag("--allow-missing", flags.allow_missing, "Initialise those that the file lacks");
  add_text(command, "--dtype", "DTYPE", flags.dtype, "Make the model's floats this dtype");
  add_list(command, "--input-dtypes", "NAME=DTYPE,...", flags.input_dtypes,
           "The dtypes of single inputs")
      ->delimiter(',');
  add_list(command, "--inputs", "NAME,...", flags.inputs, "Which variables are the inputs")
      ->delimiter(',');
  add_list(command, "--outputs", "NAME,...", flags.outputs,
           "Cut the model at these values; see inspect --internals")
      ->delimiter(',');
  command.add_flag("--legacy-pooling", flags.legacy_pooling,
                   "Round pooling's sizes up, as MXNet did before July 2016");
  command.option_defaults()->group("Options");
  return command;
}

void add_shapes(CLI::App& command, Words& shapes) {
  add_list(command, "--shape", "[NAME=]SIZE,...", shapes, "An input's shape: data=1,3,224,224");
}

void add_flags(CLI::App& command, InspectFlags& flags) {
  add_shapes(command, flags.shapes);
  command.add_flag("--parameters", flags.parameters, "List every parameter, however many");
  command.add_flag("--internals", flags.internals, "List the values that --outputs can name");
  command.add_flag("--json", flags.json, "Print JSON");
  command.add_flag("--dot", flags.dot, "Print a drawing for Graphviz")
      ->excludes("--json", "--internals", "--parameters");
}

void add_flags(CLI::App& command, ImageFlags& flags) {
  command.option_defaults()->group("Images, which become (pixel - mean) * scale / std");
  add_text(command, "--size", "HEIGHT[,WIDTH]", flags.size,
           "Scale to cover this, and keep the middle; by default the model's size");
  command.add_option("--resize", flags.resize, "Scale the shorter side to this before the crop")
      ->check(count());
  command.add_flag("--stretch", flags.stretch, "Scale each side by itself, and crop nothing")
      ->excludes("--resize");
  add_text(command, "--mean", "X[,X,X]", flags.mean, "Of pixels from 0 to 255");
  add_text(command, "--scale", "X[,X,X]", flags.scale, "Such as 1/255");
  add_text(command, "--std", "X[,X,X]", flags.stddev, "Like the others, in the model's order");
  command.add_flag("--bgr", flags.bgr, "Put blue first, as OpenCV does");
  command.add_flag("--grey,--gray", flags.grey, "Give one channel")->excludes("--bgr");
  command.add_flag("--channels-last", flags.channels_last, "Give (1, height, width, channels)");
}

void add_flags(CLI::App& command, RunFlags& flags, Words& bare_files) {
  command.add_option("FILE", bare_files, "The same as --input")->type_name("");
  add_list(command, "-i,--input", "[NAME=]FILE", flags.files, "A .npy, .npz, JPEG or PNG file");
  add_text(command, "-o,--output", "FILE", flags.output,
           "Write a .npz, .npy or .safetensors file instead of a summary");
  command.add_option("--top", flags.top, "Print this many best classes")->check(count());
  add_text(command, "--labels", "FILE", flags.labels, "The classes, one a line; implies --top 5");
  add_flags(command, flags.image);
}

void add_flags(CLI::App& command, ConvertFlags& flags) {
  add_text(command, "OUT", "", flags.destination, "The file to write")->required();
  add_shapes(command, flags.shapes);
  add_list(command, "--dynamic", "[NAME=]AXIS[:LABEL],...", flags.dynamic,
           "More axes that take any size: data=2:height,3:width");
  command.add_flag("--fixed", flags.fixed, "Fix every other axis, the batch too");
  command.add_flag("--predict-only", flags.predict_only, "Leave out train mode");
}

void add_flags(CLI::App& command, BenchFlags& flags) {
  add_shapes(command, flags.shapes);
  add_list(command, "-i,--input", "[NAME=]FILE", flags.files, "Use this instead of random numbers");
  command.add_option("--threads", flags.threads, "The numbers of threads to try: 1,2,4")
      ->delimiter(',')
      ->allow_extra_args(false)
      ->check(count());
  command.add_option("--runs", flags.runs, "The calls to time after the first")
      ->check(count())
      ->capture_default_str();
}

/// Last first, as CLI11 takes them. The library's errors spell `--fresh-weights` with an
/// underscore, so that works too.
Words for_parser(const Words& arguments) {
  Words words(arguments.rbegin(), arguments.rend());
  for (std::string& word : words) {
    if (word.starts_with("--")) {
      std::replace(word.begin(), std::find(word.begin(), word.end(), '='), '_', '-');
    }
  }
  return words;
}

void parse_and_run(const Words& arguments) {
  CLI::App app("Looks at, runs, converts and times saved models.", "glueball");
  app.set_version_flag("--version", "glueball " + std::string(version()));
  app.require_subcommand(0, 1);
  ModelFlags model;

  InspectFlags inspecting;
  add_flags(add_command(app, "inspect", "Describe a model, or a file of weights", model),
            inspecting);
  RunFlags running;
  Words bare_files;
  add_flags(add_command(app, "run", "Run a model on arrays or images", model), running, bare_files);
  ConvertFlags converting;
  add_flags(add_command(app, "convert", "Write a model to another file", model), converting);
  BenchFlags benching;
  add_flags(add_command(app, "bench", "Time a model, eager and hybridized", model), benching);

  try {
    Words words = for_parser(arguments);
    app.parse(words);
  } catch (const CLI::Success& request) {
    app.exit(request);
    return;
  }
  if (app.got_subcommand("inspect")) {
    inspect(model, inspecting);
  } else if (app.got_subcommand("run")) {
    running.files.insert(running.files.end(), bare_files.begin(), bare_files.end());
    run(model, running);
  } else if (app.got_subcommand("convert")) {
    convert(model, converting);
  } else if (app.got_subcommand("bench")) {
    bench(model, benching);
  } else {
    throw CLI::RequiredError("A command (inspect, run, convert or bench)");
  }
}

}  // namespace

int main(const Words& arguments) try {
  parse_and_run(arguments);
  finish_output();
  return 0;
} catch (const CLI::ParseError& error) {
  report("error", std::string(error.what()) + "; see --help");
  return 2;
} catch (const std::bad_alloc&) {
  report("error", "out of memory");
  return 1;
} catch (const std::exception& error) {
  report("error", error.what());
  return 1;
}

}  // namespace glueball::cli
