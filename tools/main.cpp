#include "tools/bench/bench.h"
#include "tools/check/check.h"
#include "tools/cli/command_line.h"

int main(int argc, char** argv) {
  using namespace cellar::tools;
  return run_command_line(argc, argv, {bench_tool(), check_tool()});
}
