#!/usr/bin/env bash
# Turns the programs' --help into their manual pages and the annotated configuration file, so that none can fall behind.
# Usage: describe.sh cellar-server.1|cellar.1|cellar.conf PROGRAM OUTPUT
set -euo pipefail
export LC_ALL=C
program=$2

# Makes text stand for itself in roff.
escape() { sed -e 's/\\/\\e/g' -e 's/-/\\-/g' -e "s/'/\\\\(aq/g" -e 's/`/\\(ga/g' -e 's/^\./\\\&./'; }

# heading NAME SUMMARY
heading() {
  printf '.TH %s 1 "" "%s" "Cellar"\n.nr HY 0\n.nh\n.ad l\n.SH NAME\n%s \\- %s\n' "${1^^}" "$("$program" --version)" "$1" "$2"
}

# Two lines for each setting: its name and default, and what it does.
settings() { "$program" --help | sed -n '/^Settings/,$ { s/^  --//p; s/^      //p; }' | grep .; }

configuration() {
  cat <<'END'
# Cellar's settings, in the syntax of redis.conf. Each is shown with its default: to change one, remove the # before it.
# Sizes take the units k, kb, m, mb, g and gb. A value with spaces in it needs quotes, unless it is a list.
# The server reads this file when it starts. CONFIG SET changes most settings at once, and CONFIG REWRITE keeps them.
END
  settings | while read -r setting && read -r meaning; do
    echo
    fold -s -w 118 <<<"$meaning" | sed -e 's/^/# /' -e 's/ $//'
    if [[ $setting == dir\ * ]]; then echo "dir /var/lib/cellar"; else echo "#$setting"; fi
  done
}

server_page() {
  heading cellar-server "serve ordered, versioned tables over the Redis protocol"
  cat <<'END'
.SH SYNOPSIS
.B cellar\-server
[\fIfile\fR] [\fB\-\-\fIname value\fR]...
.br
.B cellar\-server \-\-help
|
.B \-\-version
.SH DESCRIPTION
Keeps tables and Redis keys in memory, logs every change to a data folder, and serves them to any Redis client.
.I file
holds settings in the syntax of redis.conf, one on each line, and flags override it.
.SH SETTINGS
Each is shown with its default.
END
  settings | escape | awk 'NR % 2 { name = $1; $1 = ""; $0 = ".TP\n\\fB\\-\\-" name "\\fR" $0 } 1'
  cat <<'END'
.SH SIGNALS
SIGTERM and SIGINT make the data safe and stop the server, as the command SHUTDOWN does.
.SH EXIT STATUS
0 after a clean stop. 1 if the server could not start, or could not make the data safe; the cause is on standard error.
.SH FILES
.TP
.I /etc/cellar/cellar.conf
The settings of cellar.service.
.TP
.I /var/lib/cellar
Its data.
.SH SEE ALSO
.BR cellar (1),
.BR redis\-cli (1),
and the manual in
.IR /usr/share/doc/cellar .
END
}

# Reads a --help, and writes those of its lists whose titles match, and then its closing text as it is laid out.
# In a list, an entry's name is in the first 30 columns or on a line of its own.
help_to_roff() {
  sed -E 's/^(  [^ ]([^ ]| [^ ])*)  +/\1\t/; s/^ {30}/\t/' | escape | awk -F '\t' -v wanted="$1" '
    NR == 1 { sub(/\.?$/, "."); print; next }
    sub(/^Usage: /, "") { print ".PP\n\\fB" $0 "\\fR"; next }
    /^(Positionals|Options|Connection|Subcommands):$/ { list = $0; next }
    $0 == "" { list = ""; gap = 1; next }
    list != "" {
      if (list !~ wanted || $1 == "  \\-\\-help") next
      if (sub(/^  /, "", $1)) print ".TP\n\\fB" $1 "\\fR"
      if ($2 != "") print "\\&" $2
      next
    }
    gap { print ".PP"; gap = 0 }
    NF > 1 { print ".TP\n" substr($1, 3) "\n\\&" $2; next }
    sub(/^  /, "") { print ".RS\n.EX\n\\&" $0 "\n.EE\n.RE"; next }
    { print }'
}

tools_page() {
  local tool tools
  tools=$("$program" --help | sed -n '/^Subcommands:/,/^$/ s/^  \([^ ]\+\) .*/\1/p' | grep .)
  heading cellar "tools for a Cellar server"
  echo ".SH DESCRIPTION"
  "$program" --help | help_to_roff 'Options|Connection'
  for tool in $tools; do
    echo ".SH CELLAR ${tool^^}"
    "$program" "$tool" --help | help_to_roff 'Positionals|Options|Subcommands'
  done
  cat <<'END'
.SH EXIT STATUS
0 for success, 1 for a failure, and 2 for arguments that could not be read.
.SH SEE ALSO
.BR cellar\-server (1),
and the manual in
.IR /usr/share/doc/cellar .
END
}

case $1 in
  cellar.conf) configuration ;;
  cellar-server.1) server_page ;;
  cellar.1) tools_page ;;
  *) exit 2 ;;
esac >"$3.new"
mv "$3.new" "$3"
