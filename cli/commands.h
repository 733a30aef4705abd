#pragma once

#include <string>
#include <vector>

// The commands, and their flags as they were typed. command_line.cpp describes each flag.

namespace glueball::cli {

/// Which model, and how to import it. The names are those of `ImportOptions`, which errors use.
struct ModelFlags {
  std::string path;
  std::string params;
  std::string dtype;
  std::vector<std::string> input_dtypes;
  std::vector<std::string> inputs;
  std::vector<std::string> outputs;
  bool fresh_weights = false;
  bool allow_missing = false;
  bool legacy_pooling = false;

  bool operator==(const ModelFlags&) const = default;
};

/// How an image becomes an input.
struct ImageFlags {
  std::string size;
  int resize = 0;
  bool stretch = false;
  std::string mean;
  std::string scale;
  std::string stddev;
  bool bgr = false;
  bool grey = false;
  bool channels_last = false;

  bool operator==(const ImageFlags&) const = default;
};

struct InspectFlags {
  std::vector<std::string> shapes;
  bool parameters = false;
  bool internals = false;
  bool json = false;
  bool dot = false;
};

struct RunFlags {
  std::vector<std::string> files;
  ImageFlags image;
  std::string output;
  int top = 0;
  std::string labels;
};

struct ConvertFlags {
  std::string destination;
  std::vector<std::string> shapes;
  std::vector<std::string> dynamic;
  bool fixed = false;
  bool predict_only = false;
};

struct BenchFlags {
  std::vector<std::string> files;
  std::vector<std::string> shapes;
  std::vector<int> threads;
  int runs = 20;
};

/// Describes a model, or a file of weights.
void inspect(const ModelFlags& model_flags, const InspectFlags& flags);
/// Runs a model on files.
void run(const ModelFlags& model_flags, const RunFlags& flags);
/// Exports a model again, in the format that the destination's name calls for.
void convert(const ModelFlags& model_flags, const ConvertFlags& flags);
/// Times a model's predictions.
void bench(const ModelFlags& model_flags, const BenchFlags& flags);

}  // namespace glueball::cli
