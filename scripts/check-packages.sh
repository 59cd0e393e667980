#!/usr/bin/env bash
# Installs the last commit by each of four routes, away from the checkout, and runs `demo` from each.
#
#   scripts/check-packages.sh [--debug] [git|crates|wheel|pip]...
#
# Each route compiles the workspace, so this stays outside test.sh. They share their dependencies in
# $CARGO_TARGET_DIR, by default target/packages. --debug takes the dev profile, which is quicker.
set -euo pipefail
checkout=$(cd "$(dirname "$0")/.." && pwd)
export CARGO_TARGET_DIR=${CARGO_TARGET_DIR:-$checkout/target/packages}

profile=release
if [[ ${1:-} == --debug ]]; then
    profile=dev
    shift
    # Packaged crates lose the workspace's profiles.
    export CARGO_PROFILE_DEV_OPT_LEVEL=2 CARGO_PROFILE_DEV_DEBUG=false
fi
export MATURIN_PEP517_ARGS="--profile $profile"
routes=("$@")
((${#routes[@]})) || routes=(git crates wheel pip)

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"

# A copy of the commit that is gone before `demo` runs, so that nothing can lean on the sources.
copy_source() {
    git init --quiet --initial-branch main source
    git -C source pull --quiet "$checkout" HEAD
}

pip_install() {
    python3 -m venv "$1"
    "$1/bin/pip" install --quiet --disable-pip-version-check "$2"
}

by_git() {
    cargo install --locked --profile "$profile" --root git --git "file://$work/source" pulsegate
}

by_crates() {
    rm -f "$CARGO_TARGET_DIR"/package/*.crate
    # Installing them is the verification.
    cargo package --workspace --locked --no-verify --manifest-path source/Cargo.toml
    rm -rf source
    mkdir -p unpacked/.cargo
    echo '[patch.crates-io]' >unpacked/.cargo/config.toml
    for crate in "$CARGO_TARGET_DIR"/package/*.crate; do
        tar -xmzf "$crate" -C unpacked
        name=$(basename "$crate" .crate)
        case ${name%-*} in
        pulsegate) command=$name ;;
        pulsegate-python) ;;
        *) echo "${name%-*} = { path = \"$name\" }" >>unpacked/.cargo/config.toml ;;
        esac
    done
    # The lock file takes in the patches, and keeps every other version.
    (cd "unpacked/$command" && cargo fetch &&
        cargo install --locked --profile "$profile" --root "$work/crates" --path .)
    rm -rf unpacked
}

by_wheel() {
    pip_install builder maturin
    (cd source && ../builder/bin/maturin build --profile "$profile" --out ../wheels)
    pip_install wheel wheels/*-abi3-*.whl
}

by_pip() {
    pip_install pip "git+file://$work/source"
}

for route in "${routes[@]}"; do
    if ! declare -F "by_$route" >/dev/null; then
        echo "unknown route $route; there are git, crates, wheel and pip" >&2
        exit 2
    fi
    echo "== $route"
    copy_source
    # Cargo would take another route's or commit's build of our crates for that of a git checkout.
    cargo clean --quiet --workspace --profile "$profile" --manifest-path source/Cargo.toml
    "by_$route"
    rm -rf source
    "$route/bin/pulsegate" demo -o "$route-demo" | grep '^PASS'
    if [[ -e $route/bin/python ]]; then
        "$route/bin/python" -c 'import pulsegate, sys
folder = sys.argv[1]
assert pulsegate.crosscheck("hcal", f"{folder}/events.raw", conditions=f"{folder}/conditions").passed
' "$route-demo/hcal/input"
    fi
done
echo "demo passes by these routes: ${routes[*]}"
