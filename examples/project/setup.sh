#!/bin/sh
# Installs this project's packages and programs, and prints the line that puts them on the PATH:
#   eval "$(sh setup.sh)"
# It needs Python 3.11 to 3.15; PYTHON names another than python3. It makes .venv anew when requirements.txt has changed.
set -eu
cd "$(dirname "$0")"
python=${PYTHON:-python3}

if ! cmp -s requirements.txt .venv/requirements.txt; then
  "$python" -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Python 3.11 or newer is needed: set PYTHON.")'
  # It may be the Python of the .venv that is about to go.
  python=$("$python" -c 'import sys; print(sys._base_executable)')
  echo "Installing requirements.txt into .venv" >&2
  rm -rf .venv
  "$python" -m venv .venv
  .venv/bin/python -m pip install --quiet --disable-pip-version-check -r requirements.txt >&2
  cp requirements.txt .venv/requirements.txt
fi
.venv/bin/gpuctl tools env --with-gpuctl
