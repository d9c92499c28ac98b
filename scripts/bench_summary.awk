# The tables that ./dev bench prints. Each input line is a table's name, a server's, and a line of `cellar bench --csv`.
# server_names lists the servers, Cellar first. Parameters after a gap are local variables.

function record(table, row, server, value) {
  if (!((table, row) in known)) row_name[table, known[table, row] = ++row_count[table]] = row
  sample[table, row, server, ++samples[table, row, server]] = value + 0
}

# Also sets `spread`: half the distance from the least sample to the greatest, as a percentage of the median.
function median(series,    n, i, j, sorted, middle) {
  n = samples[series]
  for (i = 1; i <= n; i++) {
    for (j = i; j > 1 && sorted[j - 1] > sample[series, i]; j--) sorted[j] = sorted[j - 1]
    sorted[j] = sample[series, i]
  }
  middle = (sorted[int((n + 1) / 2)] + sorted[int(n / 2) + 1]) / 2
  spread = middle > 0 ? 50 * (sorted[n] - sorted[1]) / middle : 0
  return middle
}

function heading(title, last,    s) {
  printf "\n%s\n%-18s", title, ""
  for (s = 1; s <= server_count; s++) printf "%20s", servers[s]
  printf "%20s\n", last
}

# Prints each server's median, and leaves them in `medians` (0 for none).
function print_medians(table, row,    s, series) {
  printf "%-18s", row
  for (s = 1; s <= server_count; s++) {
    series = table SUBSEP row SUBSEP servers[s]
    medians[s] = series in samples ? median(series) : 0
    if (series in samples) printf "%12.3f +-%4.1f%%", medians[s], spread
    else printf "%20s", "-"
  }
}

function print_ratio(over, under) {
  if (over > 0 && under > 0) printf "%19.2fx\n", over / under
  else printf "%20s\n", "-"
}

function print_comparison(table, title, peer_is_over,    r, s, best) {
  if (!(table in row_count)) return
  heading(title, peer_is_over ? "best peer / cellar" : "cellar / best peer")
  for (r = 1; r <= row_count[table]; r++) {
    print_medians(table, row_name[table, r])
    best = 0
    for (s = 2; s <= server_count; s++) if (best == 0 || medians[s] < best) best = medians[s]
    if (peer_is_over) print_ratio(best, medians[1])
    else print_ratio(medians[1], best)
  }
}

# The rows come in pairs: a small size, then a large one.
function print_growth(    r, small) {
  if (!("growth" in row_count)) return
  heading("Growth: server CPU for each write, in microseconds", "cellar's growth")
  for (r = 1; r <= row_count["growth"]; r++) {
    print_medians("growth", row_name["growth", r])
    if (r % 2 == 0) print_ratio(medians[1], small)
    else printf "\n"
    small = medians[1]
  }
}

$1 == "speed" { record("cpu", $3, $2, $9) }
$1 == "speed" && $3 == "load" { record("memory", "rows", $2, $10 / 1048576) }
$1 == "speed" && $3 == "string-get" { record("memory", "strings", $2, $10 / 1048576) }
$1 == "always" || $1 == "seconds" || $1 == "peak" { record($1, $3, $2, $4) }
$1 == "growth" { record("growth", $3 " " $4, $2, $9) }

END {
  server_count = split(server_names, servers, " ")
  print "Medians of the rounds, +- half their range."
  print_comparison("cpu", "Server CPU for each operation, in microseconds", 1)
  print_comparison("memory", "Resident memory after loading, in MiB", 0)
  print_comparison("always", "Elapsed time for each unpipelined write under appendfsync always, in microseconds", 1)
  print_comparison("seconds", "Snapshots, restarts and loads, in seconds", 1)
  print_comparison("peak", "Peak memory during a snapshot, as a multiple of that before it", 0)
  print_growth()
}
