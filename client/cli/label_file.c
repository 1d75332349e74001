#include "client/cli/label_file.h"

#include <ctype.h>
#include <jansson.h>
#include <regex.h>
#include <string.h>

#define COLUMN_TITLE                                                                               \
    "\"?((class|label|category|display)[ _]?)?"                                                    \
    "(ids?|idx|index|no|number|names?|labels?|class(es)?|category|categories)\"?"

static bool matches(const char *text, const char *pattern)
{
    regex_t compiled;
    if (regcomp(&compiled, pattern, REG_EXTENDED | REG_ICASE | REG_NOSUB | REG_NEWLINE))
        abort();
    const bool found = regexec(&compiled, text, 0, NULL, 0) == 0;
    regfree(&compiled);
    return found;
}

bool is_column_title(const char *text)
{
    return matches(text, "^" COLUMN_TITLE ":?$");
}

static bool refuse_format(const char *format)
{
    return fail(ARMCLD_ERROR_FILE,
                "these labels are %s; give one name a line, with or without its class number first",
                format);
}

static bool check_format(const char *text)
{
    static const struct {
        const char *pattern, *name;
    } foreign[] = {
        {"^[ \t]{0,8}item[ \t:]{0,8}[{]", "a protobuf label map"},
        {"^names:([ \t]{0,8}[[{]|[ \t\r]{0,8}\n[- ])|^nc: [0-9]", "YAML"},
        {"^<[?]xml|</[a-z]{2,16}>[ \t\r]{0,8}$", "XML"},
        {"^([a-z_]{1,32} ?= ?)?[[{][ \t\r\n]{0,16}(['\"][a-z0-9_]|[0-9]{1,8}:)",
         "program text or damaged JSON"},
    };
    // A format shows in its first lines.
    AUTO_FREE char *start = format_text("%.4096s", text);
    for (size_t i = 0; i < COUNT_OF(foreign); i++)
        if (matches(start, foreign[i].pattern))
            return refuse_format(foreign[i].name);
    return true;
}

static bool is_number(const char *text)
{
    return text && *text && !text[strspn(text, "0123456789")];
}

static bool print_numbered(FILE *stream, const char *number, const char *name)
{
    if (!is_number(number) || !name || strpbrk(name, "\r\n"))
        return refuse_format("JSON, but neither a list of names nor pairs of a number and a name");
    fprintf(stream, "%s: %s\n", number, name);
    return true;
}

static bool print_json_labels(FILE *stream, json_t *json)
{
    for (size_t i = 0; i < json_array_size(json); i++) {
        const char *name = json_string_value(json_array_get(json, i));
        if (!name || strpbrk(name, "\r\n"))
            return refuse_format("a JSON list of something other than names");
        fprintf(stream, "%s\n", name);
    }
    const char *key;
    json_t *value;
    json_object_foreach(json, key, value)
    {
        AUTO_FREE char *number = format_text("%lld", (long long)json_integer_value(value));
        if (!(json_is_integer(value) ? print_numbered(stream, number, key)
                                     : print_numbered(stream, key, json_string_value(value))))
            return false;
    }
    return true;
}

// Replaces the file by the same labels, one a line.
static bool unpack_json(struct file *file, json_t *json)
{
    file_free(file);
    FILE *stream = open_memstream(&file->bytes, &file->size);
    const bool printed = stream && print_json_labels(stream, json);
    return (stream && fclose(stream) == 0) ? printed
                                           : fail(ARMCLD_ERROR_OUT_OF_MEMORY, "out of memory");
}

static char *trim(char *line)
{
    line += strspn(line, " \t");
    for (char *end = line + strlen(line); end > line && isspace((unsigned char)end[-1]);)
        *--end = '\0';
    return line;
}

static struct label_line read_line(const char *text)
{
    struct label_line line = {.text = text};
    char *end;
    line.number = strtoul(text, &end, 10);
    const size_t gap = strspn(end, " \t:,;");
    if (isdigit((unsigned char)*text) && line.number < MAX_LABELS && gap && end[gap]) {
        line.after_number = end + gap;
        line.may_be_amount = gap == 1 && *end == ' ';
    }
    return line;
}

// A header names columns, or has no number where the row below it has one.
static size_t header_columns(const struct label_line *header, const struct label_line *row)
{
    AUTO_FREE char *text = format_text("%.256s", header->text);
    const char *separator = strpbrk(text, ",;\t");
    if (!separator || header->after_number)
        return 0;
    const char *last = strrchr(row->text, *separator);
    const bool above_numbers =
        (row->after_number && row->text[strspn(row->text, "0123456789")] == *separator) ||
        (last && is_number(last + 1) && !strpbrk(text, "0123456789"));
    const bool has_titles = matches(text, "^" COLUMN_TITLE "[,;\t][^ ]|(^|[,;\t]) *" COLUMN_TITLE
                                          " *[,;\t] *" COLUMN_TITLE " *($|[,;\t])");
    if (!above_numbers && !(has_titles && last))
        return 0;
    size_t columns = 1;
    for (const char *c = text; *c; c++)
        columns += *c == *separator;
    return columns;
}

static size_t next_filled(const struct label_file *labels, size_t index)
{
    while (index < labels->count && !*labels->lines[index].text)
        index++;
    return index;
}

static bool drop_header(struct label_file *labels)
{
    const size_t header = next_filled(labels, 0), first = next_filled(labels, header + 1);
    if (first >= labels->count)
        return true;
    labels->columns = header_columns(&labels->lines[header], &labels->lines[first]);
    if (!labels->columns)
        return true;
    for (size_t i = first; i < labels->count; i++) {
        // A spreadsheet saves an empty row as its separators.
        if (!labels->lines[i].text[strspn(labels->lines[i].text, ",;\t")])
            labels->lines[i].text = "";
        if (*labels->lines[i].text && !labels->lines[i].after_number)
            return fail(
                ARMCLD_ERROR_FILE,
                "line %zu is '%.60s'; below a header, each label is a plain class number, then "
                "a name",
                i + 1, labels->lines[i].text);
    }
    labels->count -= first;
    memmove(labels->lines, labels->lines + first, labels->count * sizeof *labels->lines);
    return true;
}

static bool split_lines(struct label_file *labels, char *text)
{
    const char *line_break = strchr(text, '\n') ? "\n" : "\r";
    size_t breaks = 0;
    for (const char *c = text; *c; c++)
        breaks += *c == *line_break;
    if (breaks > MAX_LABELS)
        return fail(ARMCLD_ERROR_LIMIT, "it has %zu lines; the limit is %d labels", breaks,
                    MAX_LABELS);
    labels->lines = allocate(breaks + 1, sizeof *labels->lines);
    for (size_t i = 0; text; i++) {
        labels->lines[i] = read_line(trim(strsep(&text, line_break)));
        if (*labels->lines[i].text)
            labels->count = i + 1;
    }
    return labels->count || fail(ARMCLD_ERROR_FILE, "it holds no labels");
}

bool label_file_parse(struct label_file *labels)
{
    char *text = file_text(&labels->file);
    if (!text)
        return false;
    json_auto_t *json = json_loads(text, JSON_REJECT_DUPLICATES, NULL);
    if (json)
        return unpack_json(&labels->file, json) && split_lines(labels, labels->file.bytes);
    return check_format(text) && split_lines(labels, text) && drop_header(labels);
}

void label_file_free(struct label_file *labels)
{
    file_free(&labels->file);
    free(labels->lines);
}
