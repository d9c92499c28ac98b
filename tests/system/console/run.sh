#!/bin/sh
# Runs one of the console's tests, or tells ctest to skip it.
if [ ! -d "$(dirname "$0")/node_modules" ]; then
  echo "SKIPPED: ./dev test installs the Node libraries"
  exit 77
fi
exec node --test-reporter=spec "$1"
