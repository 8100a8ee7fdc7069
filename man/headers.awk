# Turns public headers into sections of skink(3): each run of declarations, and then the comment
# above it. Private names, bodies and what follows "How it is done" are left out.

function escaped(text) {
    gsub(/\\/, "\\e", text)
    gsub(/-/, "\\-", text)
    gsub(/'/, "\\(aq", text)
    return "\\&" text "\n"
}

# An indented line of a comment is an example or a table.
function add_comment(line) {
    if (line ~ /^    /) {
        comment = comment (in_example ? "" : ".RS 2\n.EX\n") escaped(substr(line, 5))
        in_example = 1
        return
    }
    end_example()
    comment = comment (line == "" ? ".sp\n" : escaped(line))
}

function end_example() {
    if (in_example)
        comment = comment ".EE\n.RE\n"
    in_example = 0
}

function add_code(line) {
    if (line ~ /^#define/)
        gsub(/\/\* | \*\/(\.\.\.)?/, "", line)
    gsub(/SKINK_API |SKINKP_INLINE | SKINKP_0|, SKINKP_[A-Z]*| SKINKP_PRINTF\([0-9, ]*\)/, "", line)
    code = code escaped(line)
}

function add_paragraph(text) {
    printf "%s%s", after_heading ? "" : ".PP\n", text
    after_heading = 0
}

function flush() {
    end_example()
    if (code != "")
        add_paragraph(".nf\n.ft B\n" code ".ft R\n.fi\n")
    if (comment != "" && code != "")
        printf ".RS\n%s.RE\n", comment
    else if (comment != "" && !hidden)
        add_paragraph(comment)
    code = comment = hidden = ""
}

FNR == 1 {
    flush()
    name = FILENAME
    sub(/.*src\/include\//, "", name)
    print ".SH <" name ">"
    after_heading = 1
    done = 0
}

done { next }
continued { continued = /\\$/; next }
in_body { in_body = !/^}/; next }
in_private { in_private = !/;/; next }

/^\/\* ---- / {
    flush()
    done = /How it is done/
    gsub(/^\/\* ---- | ---- \*\/$/, "")
    if (!done)
        print ".SS " $0
    after_heading = 1
    next
}

in_comment || /^\/\*/ {
    if (!in_comment)
        flush()
    in_comment = !/\*\/$/
    is_frame = /^\/\*$|^ \*\/$/
    sub(/ \*\/$/, "")
    sub(/^(\/\*| \*) ?/, "")
    if (!is_frame)
        add_comment($0)
    next
}

/^$/ { flush(); next }

/^#define (skink|SKINK)_[A-Za-z_0-9]*\(/ {
    continued = /\\$/
    sub(/\).*/, ")")
    add_code($0)
    next
}

/^#define SKINK_[A-Z_]* +[^ \\]/ { add_code($0); next }

/^#/ {
    continued = /\\$/
    hidden = hidden || FNR > 1 && !/^#(ifndef|define) SKINK[A-Z_]*_H$/
    next
}

/^ *SKINKP_(BEGIN_DECLS|END_DECLS|SITE)/ { next }
/^{/ { in_body = 1; next }

/skinkp_|skink_raw_/ {
    hidden = 1
    in_private = !/;|^SKINKP_INLINE/
    next
}

{ add_code($0 (/^SKINKP_INLINE/ ? ";" : "")) }

END { flush() }
