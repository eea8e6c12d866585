# Turns the text of --help into roff. Two spaces begin an option, whose description follows a gap or is indented more.

function escaped(text) {
    gsub(/\\/, "\\e", text)
    gsub(/-/, "\\-", text)
    gsub(/'/, "\\(aq", text)
    gsub(/~/, "\\(ti", text)
    sub(/^ +/, "", text)
    return "\\&" text
}

/^usage: / || /^ +libprof / && !in_examples {
    sub(/^usage: /, "")
    print "\\fB" escaped($0) "\\fR\n.br"
    next
}

/^Examples:/ { in_examples = 1; print ".PP\nExamples:\n.RS 2\n.EX"; next }
in_examples { print escaped($0); next }

/^$/ { needs_paragraph = 1; next }

/^  [^ ]/ {
    line = substr($0, 3)
    gap = index(line "  ", "  ")
    print ".TP\n\\fB" escaped(substr(line, 1, gap - 1)) "\\fR"
    rest = substr(line, gap)
    if (rest ~ /[^ ]/)
        print escaped(rest) (rest ~ /^ *LIBPROF_[A-Z_]*$/ ? ":" : "")
    needs_paragraph = 0
    next
}

# A row of a table of values.
/^   +[^ ]+  +[^ ]/ {
    name = $1
    sub(/^ +[^ ]+ +/, "")
    print ".br\n\\fB" escaped(name) "\\fR: " escaped($0)
    next
}

{ print (needs_paragraph ? ".PP\n" : "") escaped($0); needs_paragraph = 0 }

END { if (in_examples) print ".EE\n.RE" }
