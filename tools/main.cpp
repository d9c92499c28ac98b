#include "tools/balance/balance.h"
#include "tools/bench/bench.h"
#include "tools/check/check.h"
#include "tools/cli/command_line.h"
#include "tools/cluster/cluster.h"
#include "tools/console/console.h"
#include "tools/inspect/tools.h"
#include "tools/migrate/migrate.h"
#include "tools/sql/sql.h"
#include "tools/transfer/export.h"
#include "tools/transfer/import.h"
#include "tools/web/tools.h"

int main(int argc, char** argv) {
  using namespace cellar::tools;
  return run_command_line(argc, argv,
                          {bench_tool(), check_tool(), tables_tool(), scan_tool(), changes_tool(), import_tool(),
                           export_tool(), sql_tool(), migrate_tool(), balance_tool(), crawl_tool(), ingest_tool(),
                           rank_tool(), search_tool(), console_tool(), cluster_tool()});
}
