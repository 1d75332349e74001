#include "client/cli/labels.h"

#include <ctype.h>
#include <string.h>
#include <strings.h>

enum { MAX_CLASS_NUMBER = 1 << 20 };

static char *trim(char *line)
{
    line += strspn(line, " \t");
    for (char *end = line + strlen(line); end > line && isspace((unsigned char)end[-1]);)
        *--end = '\0';
    return line;
}

// The name in "17  cat" or "17: cat", else NULL.
static const char *after_number(const char *line, size_t *number)
{
    char *end;
    *number = strtoul(line, &end, 10);
    const size_t gap = strspn(end, " \t:,");
    return isdigit((unsigned char)*line) && *number < MAX_CLASS_NUMBER && gap && end[gap]
               ? end + gap
               : NULL;
}

static void use_numbers(struct labels *labels)
{
    size_t count = 0, number;
    for (size_t i = 0; i < labels->count; i++) {
        if (!*labels->names[i])
            continue;
        if (!after_number(labels->names[i], &number))
            return;
        count = number >= count ? number + 1 : count;
    }
    const char **names = allocate(count, sizeof *names);
    for (size_t i = 0; i < labels->count; i++) {
        const char *name = after_number(labels->names[i], &number);
        if (name)
            names[number] = name;
    }
    free(labels->names);
    labels->names = names;
    labels->count = count;
    labels->numbered = true;
}

bool labels_parse(struct labels *labels)
{
    char *text = file_text(&labels->file);
    if (!text)
        return false;
    const char *line_break = strchr(text, '\n') ? "\n" : "\r";
    size_t lines = 1;
    for (const char *c = text; *c; c++)
        lines += *c == *line_break;
    labels->names = allocate(lines, sizeof *labels->names);
    for (size_t i = 0; text; i++) {
        labels->names[i] = trim(strsep(&text, line_break));
        if (*labels->names[i])
            labels->count = i + 1;
    }
    if (!labels->count)
        return fail(ARMCLD_ERROR_FILE, "it holds no labels");
    use_numbers(labels);
    return true;
}

bool labels_read(struct labels *labels, const char *path)
{
    return file_read(&labels->file, path) && (labels_parse(labels) || fail_in("%s", path));
}

void labels_free(struct labels *labels)
{
    file_free(&labels->file);
    free(labels->names);
}

static bool is_background(const char *name)
{
    return strcasestr(name, "background") || strcmp(name, "???") == 0 ||
           strcasecmp(name, "dummy") == 0;
}

// A blank line may be an accident or a class with no name. Only the count of classes can tell.
static void drop_stray_blanks(struct labels *labels, size_t classes)
{
    size_t named = 0;
    for (size_t i = 0; i < labels->count; i++)
        named += *labels->names[i] != '\0';
    if (named == labels->count || labels->count == classes)
        return;
    if (named + 1 < classes || !classes) {
        fputs("armclctl: the labels have blank lines; each counts as a class with no name\n",
              stderr);
        return;
    }
    named = 0;
    for (size_t i = 0; i < labels->count; i++)
        if (*labels->names[i])
            labels->names[named++] = labels->names[i];
    labels->count = named;
}

void labels_fit(struct labels *labels, size_t classes)
{
    if (!labels->count || labels->numbered)
        return;
    drop_stray_blanks(labels, classes);
    const bool has_background = is_background(labels->names[0]);
    if (has_background && (!classes || labels->count == classes + 1)) {
        labels->offset = 1;
    } else if (!has_background && labels->count + 1 == classes) {
        labels->offset = -1;
        fprintf(stderr,
                "armclctl: %zu labels for %zu classes; class 0 is taken to be the background\n",
                labels->count, classes);
    } else if (classes && labels->count != classes) {
        fprintf(stderr, "armclctl: %zu labels for %zu classes; the names may be wrong\n",
                labels->count, classes);
    }
}

char *labels_name(const struct labels *labels, int64_t index)
{
    const uint64_t line = (uint64_t)index + (uint64_t)labels->offset;
    if (line < labels->count && labels->names[line] && *labels->names[line])
        return format_text("%s", labels->names[line]);
    return index == 0 && labels->offset < 0 ? format_text("background")
                                            : format_text("class %lld", (long long)index);
}
