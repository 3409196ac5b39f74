# shellcheck shell=bash
# Sourced by the commands in this folder. It leaves them at the top of the checkout.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."

have() { command -v "$1" >/dev/null; }

fail() {
  echo "$0: $*" >&2
  exit 1
}

# A shell that was open before rustup ran does not have cargo on its PATH yet.
have cargo || PATH=${CARGO_HOME:-~/.cargo}/bin:$PATH

# A gem mirror beside the checkout. Its scratch file goes in tmp/, where no other user's is in the way.
if [ -f ../shared/ruby-env ]; then
  mkdir -p tmp
  # shellcheck source=/dev/null
  TMPDIR=$PWD/tmp . ../shared/ruby-env
fi
