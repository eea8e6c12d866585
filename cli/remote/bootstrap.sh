# shellcheck shell=sh
# The remote host's sh reads this from its standard input, and then calls of these functions. A shell reads ahead, so
# the command sends each only after the answer to the one before.

libprof_say() {
    printf '\n%s-remote %s\n' libprof "$*"
}

# Whether $1 is, or can be made, a private folder in which programs run. Lists of libraries cannot hold some signs.
libprof_can_use() (
    case $1 in '' | [!/]* | *[,:\;%\$]* | *[[:cntrl:]]*) exit 1 ;; esac
    umask 077
    mkdir -p "$1" || exit
    # shellcheck disable=SC2012,SC3067 # dash, bash and busybox all have -O
    [ -O "$1" ] && case $(ls -ld "$1") in drwx--[-S]---*) ;; *) exit 1 ;; esac || exit
    probe=$(mktemp "$1/probe.XXXXXX") || exit
    echo '#!/bin/sh' >"$probe" && chmod 700 "$probe" && "$probe"
    status=$?
    rm -f "$probe"
    exit $status
)

# glibc describes itself when it is run, for a container that has neither of the first two tools.
libprof_name_libc() {
    [ -x /lib64/ld-linux-x86-64.so.2 ] || [ -x /lib/ld-linux-aarch64.so.1 ] || { echo none && return; }
    {
        getconf GNU_LIBC_VERSION || ldd --version 2>&1 || /lib64/libc.so.6 || "/lib/$(uname -m)-linux-gnu/libc.so.6" ||
            /lib/libc.so.6
    } 2>/dev/null | grep -i -E 'libc.* 2\.|^musl' | head -n 1
}

# usage: libprof_is_intact FILE 'CHECKSUM SIZE'. A host without cksum has only the size to go by.
libprof_is_intact() {
    ! command -v cksum >/dev/null || [ "$(cksum <"$1")" = "$2" ]
}

libprof_identify() {
    if [ -t 0 ] || [ -t 1 ]; then
        libprof_say terminal
        exit
    fi
    libprof_say system "$(uname -sm)"
}

# usage: libprof_greet AGENT SIZE CHECKSUM
libprof_greet() {
    libprof_say libc "$(libprof_name_libc)"
    libprof_own=libprof-remote-$(id -u)
    libprof_cache=${XDG_CACHE_HOME:-${HOME:+$HOME/.cache}}
    for libprof_cache in "${libprof_cache:+$libprof_cache/libprof/remote}" "${TMPDIR:-/tmp}/$libprof_own" \
        "/var/tmp/$libprof_own" "/dev/shm/$libprof_own" ''; do
        libprof_can_use "$libprof_cache" 2>/dev/null && break
    done
    libprof_agent=$libprof_cache/$1
    if [ -z "$libprof_cache" ]; then
        libprof_say homeless
    elif [ -x "$libprof_agent" ] && [ "$(wc -c <"$libprof_agent")" -eq "$2" ] &&
        libprof_is_intact "$libprof_agent" "$3 $2"; then
        libprof_say cached
    else
        libprof_say missing
    fi
}

# usage: libprof_take SIZE
libprof_take() {
    libprof_partial=$(mktemp "$libprof_agent.XXXXXX") || exit
    libprof_say send
    if head -c "$1" >"$libprof_partial" && [ "$(wc -c <"$libprof_partial")" -eq "$1" ]; then
        chmod 700 "$libprof_partial" && mv -f "$libprof_partial" "$libprof_agent" && libprof_start
    fi
    rm -f "$libprof_partial"
    exit 1
}

libprof_start() {
    exec "$libprof_agent" "$libprof_cache"
}
