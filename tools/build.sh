# shellcheck shell=bash
# Shared by the scripts that build. It moves to the top of the sources. JOBS bounds parallel work.

cd "$(dirname "${BASH_SOURCE[0]}")/.." || exit
jobs=${JOBS:-$(nproc)}

# configure_in FOLDER [ARGUMENT...]: the prefix is FOLDER/prefix. Make keeps it up to date later.
configure_in() {
    local folder=$1
    shift
    if [[ -f config.status ]]; then
        echo "A build in the source folder rules out any other, so running: make distclean" >&2
        make -s distclean >/dev/null
    fi
    if [[ ! -x configure || ! -f Makefile.in ]]; then
        autoreconf --install 2>&1 | sed -E '/installing|^libtoolize:/d' >&2
    fi
    if [[ ! -f $folder/Makefile ]]; then
        mkdir -p "$folder"
        (cd "$folder" && ../configure --quiet --prefix="$PWD/prefix" "$@") >&2
    fi
}

# make_in FOLDER [TARGET...]: speaks only if it fails.
make_in() {
    local folder=$1
    shift
    if ! make -s -C "$folder" -j"$jobs" "$@" >"$folder/make.log" 2>&1; then
        grep -vE '^  (CC|CCLD|AR|GEN) |^libtool: install' "$folder/make.log" >&2
        return 1
    fi
}
