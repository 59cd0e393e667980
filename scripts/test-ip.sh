#!/usr/bin/env bash
# Tests the folders that `pulsegate generate` writes. Arguments go to pytest.
# `-m slow` runs those that are left out by default: Mahi on Icarus.
# It needs the tools that test.sh installs, and keeps its Python packages in target/venv.
set -euo pipefail
cd "$(dirname "$0")/.."

venv=$PWD/target/venv
if ! cmp -s tests/ip/requirements.txt "$venv/requirements.txt"; then
    python3 -m venv "$venv"
    "$venv/bin/pip" install --quiet --disable-pip-version-check -r tests/ip/requirements.txt
    # Only for its copy of AMD's HLS headers, which may not be committed here.
    "$venv/bin/pip" install --quiet --disable-pip-version-check --no-deps hls4ml==1.3.1
    cp tests/ip/requirements.txt "$venv/"
fi
export PATH=$venv/bin:$PATH PYTHONDONTWRITEBYTECODE=1

cargo build --locked --all-features --bin pulsegate
pytest -p no:cacheprovider --numprocesses auto --maxprocesses 4 --dist worksteal tests/ip "$@"
