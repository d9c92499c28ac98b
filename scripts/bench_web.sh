# shellcheck shell=bash disable=SC2034,SC2154  # bench.sh and server.sh share the variables
# The Webtable's suites of ./dev bench: `cellar crawl` against wget, the time of a search, and how ranking scales.

table crawl cheaper "Crawling SQLite's manual from loopback, in seconds"
table search none "A run of cellar search, from start to exit, in milliseconds"
table rank none "A run of cellar rank"

web_tool() { "$CELLAR_BIN/cellar" -p "$server_port" "$@"; }

# micros_of COMMAND...: runs it, and sets $micros to how long that took.
micros_of() {
  local start=${EPOCHREALTIME/[.,]/}
  "$@"
  micros=$((${EPOCHREALTIME/[.,]/} - start))
}

# wget exits with 8 for the manual's broken links.
mirror() { wget --no-config --no-proxy -q -r -l inf -P "$scratch/mirror" "$@" || (($? == 8)); }

suite_crawl() {
  local server=cellar micros port url pages
  coproc site { exec /usr/bin/python3 "$scripts/bench_site.py" /usr/share/doc/sqlite3; }
  local site_pid=$! site_input=${site[1]}
  read -r port <&"${site[0]}"
  url=http://127.0.0.1:$port/index.html

  # Left to itself, wget fetches images and style sheets too.
  micros_of mirror --follow-tags a,area,frame,iframe,meta "$url"
  server=wget result crawl "links alone" "${micros}e-6"
  rm -r "$scratch/mirror"
  micros_of mirror "$url"
  server=wget result crawl "plain wget -r" "${micros}e-6"
  pages=$(find "$scratch/mirror" -name '*.html' | wc -l)
  rm -r "$scratch/mirror"

  start_plain
  micros_of web_tool crawl web "$url" --delay 0
  result crawl "links alone" "${micros}e-6"
  result crawl "plain wget -r" "${micros}e-6"
  (($(server_cli CCOUNT web contents:html) >= pages)) # wget saves / and /index.html as one file
  stop_server
  exec {site_input}>&-
  wait "$site_pid"
}

# time_searches NAME FOLDER QUERY...
time_searches() {
  local query micros sum=0 slowest=0
  web_tool ingest "$1" "$2" --base http://localhost/
  micros_of web_tool rank "$1"
  result rank "$1, in seconds" "${micros}e-6"
  for query in "${@:3}"; do
    micros_of web_tool search "$1" "$query" >"$scratch/hits"
    [[ -s $scratch/hits ]]
    sum=$((sum + micros)) slowest=$((micros > slowest ? micros : slowest))
  done
  result search "$1, mean" "$((sum / ($# - 2)))e-3"
  result search "$1, slowest" "${slowest}e-3"
}

suite_search() {
  local server=cellar
  start_plain
  time_searches sqlite3-doc /usr/share/doc/sqlite3 select insert update delete vacuum "create table" "create index" \
    "create trigger" "drop table" "alter table" "the database is a file"
  time_searches apache2-doc /usr/share/doc/apache2-doc/manual "apache http server" mod_rewrite "가상호스트" \
    "중단 재시작" "Unterstützung virtueller Hosts" "autenticación" "バーチャルホスト"
  stop_server
}

# linked_pages COUNT: a WARC file of pages with ten links each. Pages with low numbers get more of them.
linked_pages() {
  LC_ALL=C awk -v pages="$1" '
    function url(page) { return "http://site" page % 100 ".example/" page }
    BEGIN {
      srand(1)
      for (page = 0; page < pages; page++) {
        block = "HTTP/1.1 200 OK\r\nContent-Type: text/html\r\n\r\n<title>Page " page "</title>"
        for (link = 0; link < 10; link++) {
          target = int(pages * rand() * rand())
          block = block "<a href=" url(target) ">topic " target % 1000 "</a> "
        }
        printf "WARC/1.0\r\nWARC-Type: response\r\nWARC-Target-URI: %s\r\n", url(page)
        printf "WARC-Date: 2024-01-01T00:00:00Z\r\nContent-Length: %d\r\n\r\n%s\r\n\r\n", length(block), block
      }
    }'
}

suite_rank() {
  local server=cellar fewer=$(((rows + 99) / 100)) pages micros times=()
  for pages in "$fewer" $((10 * fewer)); do
    start_plain
    linked_pages "$pages" | web_tool ingest web -
    micros_of web_tool rank web
    result rank "$pages pages of ten links, in seconds" "${micros}e-6"
    times+=("$micros")
    stop_server
  done
  result rank "ten times the links, as a multiple of the time" "$(calculate "${times[1]} / ${times[0]}")"
}
