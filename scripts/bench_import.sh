# shellcheck shell=bash disable=SC2154  # bench.sh and server.sh set the variables
# The import suite of ./dev bench: `cellar import` against `redis-cli --pipe` with the same commands, made beforehand.

make_import_files() {
  LC_ALL=C awk -v rows="$rows" -v csv="$scratch/orders.csv" '
    function word(text) { return "$" length(text) "\r\n" text "\r\n" }
    BEGIN {
      count = split("Customer,Date,Item,Description,Quantity,Price", names, ",")
      print "Customer,Date,Item,Description,Quantity,Price" >csv
      for (n = 1; n <= rows; n++) {
        line = sprintf("%d,2024-%02d-%02d 08:30:00,%d,Description of item %d,%d,%d.95",
          10000 + n * 7919 % 50000, 1 + n % 12, 1 + n % 28, n % 9973, n % 9973, 1 + n % 24, n % 50)
        print line >csv
        split(line, values, ",")
        command = word("CPUT") word("orders") word(sprintf("%s|%s|%09d", values[1], values[2], n))
        for (i = 1; i <= count; i++) command = command word("d:" names[i]) word(values[i])
        printf "*%d\r\n%s", 3 + 2 * count, command
      }
    }' >"$scratch/orders.resp"
}

load_with_pipe() { redis-cli -p "$server_port" --pipe <"$scratch/orders.resp" >/dev/null; }

load_with_import() {
  "$CELLAR_BIN/cellar" import -p "$server_port" orders "$scratch/orders.csv" --key '{Customer}|{Date}|{#:pad:9}'
}

suite_import() {
  # shellcheck disable=SC2034  # timed reads it
  local server=cellar loader
  [[ -f $scratch/orders.resp ]] || make_import_files
  for loader in pipe import; do
    start_server "${programs[cellar]}" --threads 1 --appendonly no --save ""
    timed "load with $loader" "load_with_$loader"
    [[ $(server_cli CCOUNT orders) == "$rows" ]]
    stop_server
  done
}
