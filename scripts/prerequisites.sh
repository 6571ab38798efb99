# Functions that install what is missing, or name it with its cure. Sourced from the project's root.

fail() {
  echo "oomfuzz: $*" >&2
  exit 1
}

# Installs Debian packages where that takes no password.
try_install() {
  command -v apt-get >/dev/null || return 1
  local as_root=()
  if [ "$(id -u)" != 0 ]; then
    sudo -n true 2>/dev/null || return 1
    as_root=(sudo -n)
  fi
  echo "Installing $*"
  "${as_root[@]}" apt-get update -qq >/dev/null || true
  "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
    apt-get install -qq --no-install-recommends "$@" >/dev/null
}

# require COMMAND PACKAGE
require() {
  command -v "$1" >/dev/null || try_install "$2" || true
  command -v "$1" >/dev/null ||
    fail "$1 is missing. Install it (Debian and Ubuntu: sudo apt-get install $2)."
}

# install_requirements FILE: a copy in the environment records what is installed.
install_requirements() {
  cmp -s "$1" ".venv/$1" && return
  echo "Installing $1 into .venv"
  .venv/bin/python -m pip install --quiet --no-deps --requirement "$1" ||
    fail "pip could not install $1. It needs the network and 7 GB of disk; mend that and run again."
  cp "$1" ".venv/$1"
}
