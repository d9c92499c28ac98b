#!/usr/bin/env bash
# The package stage of .ci/run: gets Cellar in each way that a user can, outside the checkout, and runs it.
# It clones the last commit, so it does not see uncommitted changes. It installs the .deb for real, and then purges it.
set -euo pipefail
root=$(realpath "$(dirname "${BASH_SOURCE[0]}")/..")
# shellcheck source=scripts/server.sh
source "$root/scripts/server.sh"

url=file://$root
commit=$(git -C "$root" rev-parse HEAD)
# FetchContent later uses these same two folders, so that ccache has everything that it compiles.
source=$scratch/cellar-src
build=$scratch/cellar-build
export CMAKE_GENERATOR=Ninja CMAKE_BUILD_TYPE=None CXXFLAGS=-O0
CMAKE_BUILD_PARALLEL_LEVEL=$(nproc)
export CMAKE_BUILD_PARALLEL_LEVEL
trap 'echo "$0: line $LINENO failed" >&2' ERR
set -o errtrace

as_root() {
  if ((EUID == 0)); then "$@"; else sudo "$@"; fi
}

# compile SOURCE BUILD [CMAKE FLAG...]
compile() {
  cmake -S "$1" -B "$2" --log-level=WARNING "${@:3}" >/dev/null
  cmake --build "$2" >"$scratch/build.log" || { cat "$scratch/build.log" && false; }
}

# try_console PREFIX: the pages and their chart library must be inside the program.
try_console() (
  exec 3< <(exec "$1/bin/cellar" console -p "$server_port" 2>/dev/null)
  trap 'kill $!' EXIT
  read -r address <&3
  [[ $(wget --no-proxy -qO- "$address") == *chart.min.js* ]]
  [[ $(wget --no-proxy -qO- "${address%%\?*}chart.min.js") == *Chart.js* ]]
)

# try_programs PREFIX
try_programs() {
  [[ $("$1/bin/cellar-server" --version) == "cellar-server $version" ]]
  [[ $("$1/bin/cellar" --version) == "cellar $version" ]]
  start_server "$1/bin/cellar-server" "$1/share/cellar/cellar.conf"
  server_cli CPUT t r f:a installed >/dev/null
  [[ $(server_cli EVAL 'return cjson.encode(redis.call("CVAL", "t", "r", "f:a"))' 0) == '"installed"' ]]
  [[ $("$1/bin/cellar" sql -p "$server_port" --csv 'SELECT "f:a" FROM t') == *installed* ]]
  try_console "$1"
  stop_server
}

# try_example PREFIX [CMAKE FLAG...]
try_example() {
  rm -rf "$scratch/example"
  compile "$1/share/cellar/example" "$scratch/example" "${@:2}"
  grep -q "^Cellar_DIR:PATH=$1/" "$scratch/example/CMakeCache.txt"
  "$scratch/example/cellar-example" >/dev/null
}

# The program that pkg-config and FetchContent each build. It exits with 0 if a client can read what it wrote.
write_host() {
  mkdir "$scratch/host"
  cat >"$scratch/host/main.cpp" <<'END'
#include <cellar/cellar.h>
int main() {
  cellar::Database database = cellar::Database::in_memory();
  database.table("t").put("r", "f:a", "embedded");
  const cellar::Server server(database, {{"port", "0"}, {"unixsocket", "host.socket"}});
  return std::system("redis-cli -s host.socket CVAL t r f:a | grep -q embedded") != 0;
}
END
  cat >"$scratch/host/CMakeLists.txt" <<END
cmake_minimum_required(VERSION 3.22)
project(Host CXX)
include(FetchContent)
FetchContent_Declare(Cellar GIT_REPOSITORY "$url" GIT_TAG $commit)
FetchContent_MakeAvailable(Cellar)
if(CELLAR_BUILD_SERVER)
  add_executable(host main.cpp)
  target_link_libraries(host PRIVATE Cellar::server)
endif()
add_executable(cellar-example \${cellar_SOURCE_DIR}/embed/example/main.cpp)
target_link_libraries(cellar-example PRIVATE Cellar::cellar)
END
}

# try_pkg_config PREFIX
try_pkg_config() {
  local flags
  local -x PKG_CONFIG_PATH
  PKG_CONFIG_PATH=$(dirname "$(find "$1" -name cellar.pc)")
  read -ra flags < <(pkg-config --cflags --libs "cellar-server = $version")
  c++ -std=c++20 host/main.cpp "${flags[@]}" -Wl,-rpath,"$(pkg-config --variable=libdir cellar)" -o pkg-config-host
  ./pkg-config-host
}

# Every setting of --help is in the manual page and the configuration file, whose commented values are the real defaults.
check_descriptions() {
  local name names page defaults
  page=$(groff -man -ww -Wbreak -Tascii -P-cbou "$1/share/man/man1/"cellar*.1 2>"$scratch/warnings")
  [[ ! -s $scratch/warnings ]] || { cat "$scratch/warnings" && false; }
  for name in $("$1/bin/cellar" --help | awk '/^Subcommands:/, /^$/ { if (/^  [a-z]/) print $1 }'); do
    "$1/bin/cellar" "$name" --help | grep -oE -- '--[a-z][a-z-]+' | while read -r flag; do [[ $page == *"$flag"* ]]; done
  done

  start_server "$1/bin/cellar-server"
  defaults=$(server_cli CONFIG GET '*' | paste - - | grep -v '^port')
  stop_server
  sed -E 's/^#([a-z])/\1/' "$1/share/cellar/cellar.conf" >uncommented.conf
  names=$("$1/bin/cellar-server" --help | sed -n '/^Settings/,$ s/^  --\([^ ]*\).*/\1/p' | grep .)
  for name in $names; do
    [[ $page == *"--$name "* ]]
    grep -q "^$name " uncommented.conf
  done
  start_server "$1/bin/cellar-server" uncommented.conf
  diff <(echo "$defaults") <(server_cli CONFIG GET '*' | paste - - | grep -v '^port')
  stop_server
}

# Each library that the programs load comes from a package that the .deb depends on, perhaps by a name with a suffix.
check_dependencies() {
  local libraries owners owner depends
  depends=" $(dpkg-query -W -f '${Depends}' cellar | tr ',' ' ') "
  [[ $depends != *-dev\ * ]]
  mapfile -t libraries < <(objdump -p /usr/bin/cellar /usr/bin/cellar-server |
    awk -v folder="*/$(c++ -print-multiarch)/" '$1 == "NEEDED" { print folder $2 }')
  owners=$(dpkg-query -S "${libraries[@]}" | cut -d : -f 1)
  for owner in $owners; do
    [[ $depends == *" $owner"[-\ ]* ]] || { echo "$owner is not in:$depends" && false; }
  done
}

# There may be no systemd here, so this checks the unit, and runs its command as its user.
try_service() {
  local unit=/usr/lib/systemd/system/cellar.service command
  systemd-analyze verify --man=no $unit
  systemd-analyze security --offline=yes --threshold=20 $unit >/dev/null
  read -ra command < <(sed -n 's/^ExecStart=//p' $unit)
  local socket=/var/lib/cellar/socket
  as_root runuser -u cellar -- "${command[@]}" --port 0 --unixsocket $socket >service.log &
  until [[ $(as_root redis-cli -s $socket PING 2>/dev/null) == PONG ]]; do
    kill -0 $!
    sleep 0.05
  done
  as_root redis-cli -s $socket <<<$'CONFIG SET timeout 77\nCONFIG REWRITE\nSHUTDOWN SAVE' >/dev/null
  wait $!
  as_root grep -qx 'timeout 77' /etc/cellar/cellar.conf
  as_root test -s /var/lib/cellar/cellar.snapshot
}

# check_not_sought PATTERN: CMake keeps a variable for each dependency that it has looked for.
check_not_sought() {
  if grep -iE "^($1)" host-build/CMakeCache.txt; then false; fi
}

remove_package() {
  as_root dpkg --purge cellar >/dev/null
  as_root rm -rf /var/lib/cellar
  as_root userdel cellar
}

if [[ -e /etc/cellar || -e /var/lib/cellar || -e /usr/bin/cellar-server ]] || getent passwd cellar >/dev/null; then
  echo "This stage installs Cellar and removes it again, so it does not run on a machine that has it." >&2
  exit 1
fi
cd "$scratch"
write_host

echo "A clone, with cmake --install"
git clone --quiet --no-checkout "$url" "$source"
git -C "$source" checkout --quiet "$commit"
compile "$source" "$build" -DCELLAR_BUILD_TESTS=OFF
version=$(sed -n 's/^CMAKE_PROJECT_VERSION:STATIC=//p' "$build/CMakeCache.txt")
cmake --install "$build" --prefix "$scratch/prefix" >/dev/null
cpack --config "$build/CPackConfig.cmake" -B "$scratch/package" >/dev/null
rm -rf "$source" "$build"
try_programs "$scratch/prefix"
try_example "$scratch/prefix" -DCMAKE_PREFIX_PATH="$scratch/prefix"
try_pkg_config "$scratch/prefix"
check_descriptions "$scratch/prefix"
rm -r "$scratch/prefix"

echo "The .deb"
(
  trap 'stop_server; remove_package' EXIT
  as_root dpkg --install package/cellar_"$version"_*.deb >/dev/null
  check_dependencies
  try_programs /usr
  try_example /usr
  try_service
)

echo "FetchContent"
compile host host-build -DFETCHCONTENT_BASE_DIR="$scratch" -DCELLAR_BUILD_SERVER=OFF
check_not_sought 'uv_|spdlog|lua|curl|nlohmann'
host-build/cellar-example >/dev/null
compile host host-build -DCELLAR_BUILD_SERVER=ON
check_not_sought 'jemalloc|Catch2|CLI11|libedit|hiredis|SQLite|libarchive|gumbo|icu|httplib|CELLAR_CHART_JS'
host-build/host
