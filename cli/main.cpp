#include "cli/cli.h"

int main(int argc, char** argv) { return glueball::cli::main({argv + 1, argv + argc}); }
