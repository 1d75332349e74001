#include "client/cli/labels.h"

#include <string.h>
#include <strings.h>

#include "client/cli/text.h"

// In place of a count of classes.
enum { UNKNOWN = 0 };

bool labels_read(struct labels *labels, const char *path)
{
    return file_read(&labels->source.file, path) &&
           (label_file_parse(&labels->source) || fail_in("%s", path));
}

void labels_adopt(struct labels *labels, const armcld_model *model)
{
    struct label_file *source = &labels->source;
    while (armcld_model_label(model, source->count))
        source->count++;
    source->lines = allocate(source->count, sizeof *source->lines);
    for (size_t i = 0; i < source->count; i++)
        source->lines[i].text = armcld_model_label(model, i);
}

void labels_free(struct labels *labels)
{
    label_file_free(&labels->source);
    free(labels->names);
}

// Ignores the marks around a name such as "__background__".
static bool is_word(const char *name, const char *word)
{
    const char *marks = "_-<>[]()\"' ";
    name += strspn(name, marks);
    const size_t length = strlen(word);
    return strncasecmp(name, word, length) == 0 && !name[length + strspn(name + length, marks)];
}

static bool is_background(const char *name)
{
    return name && (is_word(name, "background") || is_word(name, "???") || is_word(name, "dummy"));
}

// A first line that may name a class, but may as well be the background or a heading.
static bool may_be_no_class(const char *name)
{
    static const char *const words[] = {"bg", "none", "void", "unlabeled", "unlabelled", "n/a"};
    if (!name)
        return false;
    for (size_t i = 0; i < COUNT_OF(words); i++)
        if (is_word(name, words[i]))
            return true;
    return strcasestr(name, "background") || is_column_title(name) || *name == '#' ||
           strncmp(name, "```", 3) == 0 || strncmp(name, "//", 2) == 0 || ends_with(name, ":");
}

// What the numbers at the start of the lines are like.
struct numbering {
    size_t filled, numbered; // lines
    size_t headings;         // filled lines above the first numbered one
    size_t least, end;       // the numbers are from `least` up to, not including, `end`
    bool may_be_amounts;
};

static struct numbering survey(const struct label_file *source)
{
    struct numbering found = {.least = MAX_LABELS, .may_be_amounts = true};
    for (size_t i = 0; i < source->count; i++) {
        const struct label_line *line = &source->lines[i];
        found.filled += *line->text != '\0';
        if (!line->after_number) {
            found.headings = found.numbered ? found.headings : found.filled;
            continue;
        }
        found.numbered++;
        found.least = line->number < found.least ? line->number : found.least;
        found.end = line->number >= found.end ? line->number + 1 : found.end;
        found.may_be_amounts &= line->may_be_amount && !source->columns;
    }
    return found;
}

enum label_match labels_match(const struct labels *labels, size_t classes)
{
    const struct numbering found = survey(&labels->source);
    if (!found.filled)
        return LABELS_DIFFER;
    if (found.filled == classes || labels->source.count == classes ||
        (found.numbered == found.filled && found.least == 0 && found.end == classes))
        return LABELS_MATCH;
    return found.filled + 1 == classes || found.filled == classes + 1 ? LABELS_ONE_OFF
                                                                      : LABELS_DIFFER;
}

static int compare_names(const void *a, const void *b)
{
    return strcasecmp(*(const char *const *)a, *(const char *const *)b);
}

// As in "1 star", "2 stars", "3 stars": without their numbers, most names could not be told apart.
static bool names_need_numbers(const struct label_file *source)
{
    AUTO_FREE const char **names = allocate(source->count, sizeof *names);
    size_t count = 0, shared = 0;
    for (size_t i = 0; i < source->count; i++)
        if (source->lines[i].after_number)
            names[count++] = source->lines[i].after_number;
    qsort(names, count, sizeof *names, compare_names);
    for (size_t i = 0; i < count; i++)
        shared += (i > 0 && compare_names(&names[i], &names[i - 1]) == 0) ||
                  (i + 1 < count && compare_names(&names[i], &names[i + 1]) == 0);
    return 2 * shared > count;
}

static bool numbers_repeat(const struct label_file *source, size_t end)
{
    AUTO_FREE bool *seen = allocate(end, sizeof *seen);
    for (size_t i = 0; i < source->count; i++) {
        if (!source->lines[i].after_number)
            continue;
        if (seen[source->lines[i].number])
            return true;
        seen[source->lines[i].number] = true;
    }
    return false;
}

static bool are_class_numbers(const struct label_file *source, const struct numbering *found,
                              size_t classes)
{
    if (!found->numbered || found->headings + found->numbered != found->filled ||
        numbers_repeat(source, found->end))
        return false;
    const bool gapless = found->end - found->least == found->numbered;
    if (found->headings)
        return gapless && found->least == 0 && found->numbered > 1 && found->filled != classes;
    if (found->may_be_amounts && names_need_numbers(source) &&
        (found->least > 0 || found->filled == classes))
        return false;
    if (classes == UNKNOWN || found->end <= classes || (gapless && found->least <= 1))
        return true;
    // Some numbers name no class, so the count of lines decides.
    return found->filled != classes && !(found->may_be_amounts && found->filled + 1 == classes);
}

static void fit_by_number(struct labels *labels, const struct numbering *found, size_t classes)
{
    const struct label_file *source = &labels->source;
    labels->count = labels->sure_count = found->end;
    labels->names = allocate(labels->count, sizeof *labels->names);
    for (size_t i = 0; i < source->count; i++)
        if (source->lines[i].after_number)
            labels->names[source->lines[i].number] = source->lines[i].after_number;
    if (source->columns > 2)
        print_warning("the labels have %zu columns; all but the first are taken as the name",
                      source->columns);
    if (classes == UNKNOWN || labels->count <= classes)
        return;
    const char *first = labels->names[0];
    if (labels->count != classes + 1 ||
        (first && !is_background(first) && !may_be_no_class(first))) {
        print_warning("the labels are numbered up to %zu, for %zu classes; the names may be wrong",
                      labels->count - 1, classes);
        return;
    }
    labels->offset = 1;
    if (!first)
        print_warning(
            "the labels are numbered up to %zu, for %zu classes; number 1 is taken to be class 0",
            classes, classes);
}

// A blank line may be an accident or a class with no name. Only the count of classes can tell.
static void fit_by_line(struct labels *labels, const struct numbering *found, size_t classes)
{
    const struct label_file *source = &labels->source;
    const bool drop_blanks =
        classes != UNKNOWN && source->count != classes && found->filled + 1 >= classes;
    labels->names = allocate(source->count, sizeof *labels->names);
    for (size_t i = 0; i < source->count; i++)
        if (*source->lines[i].text || !drop_blanks)
            labels->names[labels->count++] = source->lines[i].text;
    while (labels->sure_count < labels->count &&
           (*labels->names[labels->sure_count] || labels->count == classes))
        labels->sure_count++;

    const char *first = labels->names[0];
    if (classes == UNKNOWN) {
        if (found->numbered > 1 && 2 * found->numbered >= found->filled)
            print_warning(
                "the labels are ambiguous: their numbers are taken as part of the names; to "
                "number classes, start every line with a number of its own, from 0");
    } else if (labels->count == classes + 1 && (is_background(first) || may_be_no_class(first))) {
        labels->offset = 1;
    } else if (labels->count + 1 == classes && !is_background(first)) {
        labels->offset = -1;
        print_warning("%zu labels for %zu classes; class 0 is taken to be the background",
                      labels->count, classes);
    } else if (labels->count != classes) {
        print_warning("%zu labels for %zu classes; the names may be wrong", labels->count, classes);
    } else if (labels->count != found->filled && found->filled + 1 == classes) {
        print_warning("the labels have a blank line, which counts as a class with no name");
    }
}

void labels_fit(struct labels *labels, size_t classes)
{
    const struct numbering found = survey(&labels->source);
    if (!found.filled)
        return;
    if (are_class_numbers(&labels->source, &found, classes))
        fit_by_number(labels, &found, classes);
    else
        fit_by_line(labels, &found, classes);
}

void labels_fit_detector(struct labels *labels)
{
    labels_fit(labels, UNKNOWN);
    if (!labels->count)
        return;
    const char *first = labels->names[0];
    if (is_background(first))
        labels->offset = 1;
    else if (!first)
        print_warning(
            "the labels are ambiguous: none has the number 0, a detector's first class; if they "
            "count from 1, add the line '0 background'");
    else if (may_be_no_class(first))
        print_warning(
            "the first label, '%.60s', is taken to name class 0; if it is no class, remove it",
            first);
}

void labels_fit_from_one(struct labels *labels)
{
    labels_fit(labels, UNKNOWN);
    const char *first = labels->count ? labels->names[0] : NULL;
    if (!first || is_background(first) || may_be_no_class(first))
        return;
    labels->offset = -1;
    print_warning(
        "class 0 is the background, so the first label, '%.60s', is taken to name class 1", first);
}

void labels_fit_class_map(struct labels *labels)
{
    labels_fit(labels, UNKNOWN);
    if (labels->count && labels->names[0] && is_column_title(labels->names[0]))
        print_warning(
            "the first label, '%.60s', is taken to name class 0; if it is no class, remove it",
            labels->names[0]);
}

char *labels_name(struct labels *labels, int64_t index)
{
    const uint64_t line = (uint64_t)index + (uint64_t)labels->offset;
    if (index == 0 && labels->offset < 0)
        return format_text("background");
    if (labels->count && line >= labels->sure_count) {
        if (labels->sure_count < labels->count)
            print_warning("the labels have blank lines; each counts as a class with no name");
        else
            print_warning("the labels end before class %lld", (long long)index);
        labels->sure_count = SIZE_MAX;
    }
    if (line < labels->count && labels->names[line] && *labels->names[line])
        return format_text("%s", labels->names[line]);
    return format_text("class %lld", (long long)index);
}
