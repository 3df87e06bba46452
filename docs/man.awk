# Usage: awk -v folder=DIR -v version=VERSION -f man.awk HEADER...
#
# Writes a page for each header, and an alias for each function. A header's first comment is the
# page's summary and description; each /** */ comment documents the declaration below it.

function escape(text,    parts, count, i) {
    count = split(text, parts, /\\/)
    text = parts[1]
    for (i = 2; i <= count; i++)
        text = text "\\e" parts[i]
    return (text ~ /^[.']/ ? "\\&" : "") text
}

# Sets `parameters` in italics, and tarn's own names in bold.
function prose(text,    done) {
    text = escape(text)
    while (match(text, /`[^`]*`|(tarn|TARN)_[A-Za-z_]+/)) {
        done = done substr(text, 1, RSTART - 1)
        if (substr(text, RSTART, 1) == "`")
            done = done "\\fI" substr(text, RSTART + 1, RLENGTH - 2) "\\fP"
        else
            done = done "\\fB" substr(text, RSTART, RLENGTH) "\\fP"
        text = substr(text, RSTART + RLENGTH)
    }
    return done text
}

function comment_line(line, paragraph_break) {
    sub(/^ ?\/?\*+ ?/, "", line)
    sub(/ *\*\/$/, "", line)
    if (line == "")
        return paragraph_break "\n"
    if (match(line, /^(Threads|Failure):/))
        return paragraph_break "\n.B " substr(line, 1, RLENGTH) "\n" \
            (length(line) > RLENGTH ? prose(substr(line, RLENGTH + 2)) "\n" : "")
    return prose(line) "\n"
}

function add_function(code,    name, alias) {
    gsub(/[ \n]+/, " ", code)
    sub(/^TARN_(API|INLINE) /, "", code)
    sub(/ ?__attribute__.*/, ";", code)
    sub(/ $/, "", code)
    match(code, /tarn_[a-z0-9_]+\(/)
    name = substr(code, RSTART, RLENGTH - 1)
    code = substr(code, 1, RSTART - 1) "\\fB" name "\\fP" substr(code, RSTART + RLENGTH - 1)
    names = names ", " name
    synopsis = synopsis ".HP 4\n" code "\n"
    entries = entries ".TP\n" code "\n" comment
    alias = folder "/" name ".3"
    print ".so man3/" page ".3" > alias
    close(alias)
}

function add_type(code) {
    entries = entries ".PP\n.EX\n" code ".EE\n.IP\n" comment
}

function page_of(header) {
    sub(/.*\//, "", header)
    sub(/\.h$/, "", header)
    sub(/^tarn\.hpp$/, "hpp", header)
    return header == "tarn" ? header : "tarn_" header
}

function write_page(    file, i, others) {
    for (i = 1; i < ARGC; i++)
        if (page_of(ARGV[i]) != page)
            others = others (others ? ",\n" : "") ".BR " page_of(ARGV[i]) " (3)"
    file = folder "/" page ".3"
    printf ".TH %s 3 \"\" \"tarn %s\" \"tarn manual\"\n.nr HY 0\n.nh\n.ad l\n", toupper(page), version > file
    printf ".SH NAME\n%s \\- %s\n", page names, summary > file
    printf ".SH SYNOPSIS\n.B #include <tarn/tarn.%s>\n%s", is_cxx ? "hpp" : "h", synopsis > file
    printf ".PP\nCompile and link with \\fBpkg\\-config \\-\\-cflags \\-\\-libs tarn\\fP.\n" > file
    printf ".SH DESCRIPTION\n%s%s.SH SEE ALSO\n%s\n", description, entries, others > file
    close(file)
}

FNR == 1 {
    if (page)
        write_page()
    page = page_of(FILENAME)
    is_cxx = FILENAME ~ /\.hpp$/
    names = synopsis = description = entries = ""
    summary = $0
    sub(/^\/\* (tarn: )?/, "", summary)
    sub(/\.?( \*\/)?$/, "", summary)
    summary = escape(is_cxx ? summary : tolower(substr(summary, 1, 1)) substr(summary, 2))
    state = /\*\/$/ ? "" : "description"
    next
}

state == "description" {
    if (description || $0 != " *")
        description = description comment_line($0, ".PP")
    if (/\*\/$/)
        state = ""
    next
}

/^\/\*\* / { state = "comment"; comment = code = "" }

state == "comment" {
    comment = comment comment_line($0, ".IP")
    if (/\*\/$/)
        state = "code"
    next
}

# Of a C++ definition, the page shows the first line.
state == "code" && is_cxx {
    sub(/^\[\[.*\]\] /, "")
    add_type(escape($0) "\n")
    state = ""
    next
}

state == "code" {
    code = code escape($0) "\n"
    if (code ~ /^TARN_/ && /;$/) {
        add_function(code)
        state = ""
    } else if (/^[^ ].*;$/ || /^#define/) {
        add_type(code)
        state = ""
    }
    next
}

/^TARN_(API|INLINE) / {
    printf "%s:%d: this function has no /** */ comment\n", FILENAME, FNR > "/dev/stderr"
    exit 1
}

END { write_page() }
