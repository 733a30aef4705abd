#include "bindings/define.h"
#include "cli/cli.h"

namespace glueball::python {

void bind_command(nb::module_& module) {
  module.def(
      "_run_command",
      [](const std::vector<nb::bytes>& arguments) {
        std::vector<std::string> words;
        words.reserve(arguments.size());
        for (const nb::bytes& argument : arguments) {
          words.emplace_back(argument.c_str(), argument.size());
        }
        const ReleaseGil released;
        return cli::main(words);
      },
      "arguments"_a, "Runs the `glueball` command, and returns its exit status.");
}

}  // namespace glueball::python
