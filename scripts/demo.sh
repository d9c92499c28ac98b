#!/usr/bin/env bash
# ./dev demo: on a throw-away server, a tour of a small Webtable and then a search engine over SQLite's manual.
set -euo pipefail
# shellcheck source=scripts/server.sh
source "$(dirname "${BASH_SOURCE[0]}")/server.sh"

if (($# > 0)); then
  echo "dev demo: it takes no arguments" >&2
  exit 2
fi

manual=/usr/share/doc/sqlite3
if [[ ! -f $manual/index.html ]]; then
  echo "dev demo: SQLite's manual is not in $manual; install sqlite3-doc, and check that dpkg does not exclude docs" >&2
  exit 1
fi

explain() { printf '\n# %s\n' "$*"; }

# Prints a command as it would be typed into redis-cli, and then its reply. An error reply ends the demo.
show() {
  local word line=">"
  for word in "$@"; do
    if [[ $word == *" "* ]]; then line+=" \"$word\""; else line+=" $word"; fi
  done
  echo "$line"
  server_cli -e --no-raw "$@"
}

# The same for one of the cellar program's tools.
tool() {
  echo "\$ cellar $*"
  "$CELLAR_BIN/cellar" -s "$scratch/data/socket" "$@" 2>&1
}

start_server "$CELLAR_BIN/cellar-server"

explain "A table of web pages. Each keeps three versions of its contents, and the text of every link to it."
show CTABLE CREATE webtable FAMILY contents VERSIONS 3 FAMILY anchor VERSIONS 1

explain "With the URL flag, a row's key is its address with the host reversed, so that a site's pages sort together."
show CKEY URL https://www.cnn.com/world

explain "Four crawls of one page, at times 3, 5, 6 and 9. The fourth pushes out the first."
show CPUT webtable www.cnn.com contents: "<html>Monday's news" TS 3 URL
show CPUT webtable www.cnn.com contents: "<html>Tuesday's news" TS 5 URL
show CPUT webtable www.cnn.com contents: "<html>Wednesday's news" TS 6 URL
show CPUT webtable www.cnn.com contents: "<html>Thursday's news" TS 9 URL
show CGET webtable www.cnn.com contents: VERSIONS ALL URL

explain "The page as it stood at time 7."
show CVAL webtable www.cnn.com contents: AT 7 URL

explain "Columns need no declaring, so each site that links here gets its own."
show CPUT webtable www.cnn.com anchor:cnnsi.com CNN anchor:my.look.ca CNN.com TS 9 URL
show CGET webtable www.cnn.com FAMILY anchor URL

explain "A few more pages, on this site and on others."
for url in money.cnn.com/markets www.cnn.com/world www.cnnfn.com docs.python.org/3/; do
  show CPUT webtable "$url" contents: "<html>" TS 10 URL
done

explain "One scan finds all of cnn.com in order, across the table's 16 buckets. cnnfn.com is another domain."
show CSCAN webtable DOMAIN cnn.com KEYSONLY

explain "Now a real site: SQLite's manual, read from disk. 'cellar crawl' would fill the same table over HTTP."
tool ingest docs "$manual" --base https://www.sqlite.org/

explain "What other pages call one of them."
show CGET docs www.sqlite.org/wal.html FAMILY anchor COLLIMIT 3 URL

explain "PageRank goes into an indexed column, so a scan lists the top pages. The search index is a table too."
tool rank docs
show CSCAN docs BY meta:rank REV KEYSONLY COUNT 3

explain "A search weighs titles, text, anchors and rank."
tool search docs create trigger --limit 3
echo
tool search docs write ahead logging --limit 3

if [[ -t 0 ]] && read -rp $'\nSee these tables in the web console? [Y/n] ' answer && [[ $answer != [nN]* ]]; then
  explain "With a history, the table's changes show there too."
  show CTABLE ALTER webtable HISTORY 3600
  trap : INT # Ctrl-C ends the console, and the demo goes on to its last line
  tool console --write || (($? == 130))
fi

explain "That server is gone now. Start one of your own with ./dev run, and see it in a browser with build/bin/cellar console"
