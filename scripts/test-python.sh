#!/usr/bin/env bash
# Builds the wheel, installs it, and tests it against the command. Arguments go to pytest.
# It needs the tools that test.sh installs, and keeps its Python packages in target/venv-python.
set -euo pipefail
cd "$(dirname "$0")/.."

venv=$PWD/target/venv-python
install() { "$venv/bin/pip" install --quiet --disable-pip-version-check "$@"; }
if ! cmp -s tests/python/requirements.txt "$venv/requirements.txt"; then
    python3 -m venv "$venv"
    install -r tests/python/requirements.txt
    cp tests/python/requirements.txt "$venv/"
fi
export PATH=$venv/bin:$PATH PYTHONDONTWRITEBYTECODE=1 RUFF_NO_CACHE=true

ruff format --check
ruff check
mypy
cargo build --locked --all-features --bin pulsegate
rm -rf target/wheels
maturin build --profile dev --all-features --out target/wheels
install --force-reinstall --no-deps target/wheels/*.whl
pytest -p no:cacheprovider --numprocesses auto --maxprocesses 4 --dist loadfile tests/python "$@"
