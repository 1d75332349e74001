# Writes the C table of embedded.h for the .cl files among its arguments, which lie under `root`.
# Drivers get one self-contained text, so each #include "kernels/..." is expanded here, once.
# That ignores #if, so a header that two branches need is included before both.
function expand(path,    file, line, parts, status) {
    if (path in seen)
        return
    seen[path] = 1
    file = root "/" path
    while ((status = (getline line < file)) > 0) {
        if (line ~ /^#include "/) {
            split(line, parts, "\"")
            expand(parts[2])
        } else if (line != "#pragma once") {
            gsub(/[\\"?]/, "\\\\&", line)
            print "     \"" line "\\n\""
        }
    }
    if (status < 0) {
        print "cannot read " file > "/dev/stderr"
        exit 1
    }
    close(file)
}

BEGIN {
    print "#include \"kernels/embedded.h\"\n\nconst struct embedded_kernel embedded_kernels[] = {"
    for (i = 1; i < ARGC; i++) {
        if (ARGV[i] !~ /\.cl$/)
            continue
        split("", seen)
        print "    {\"" substr(ARGV[i], length("kernels/") + 1) "\","
        expand(ARGV[i])
        print "    },"
    }
    print "    {0, 0},\n};"
}
