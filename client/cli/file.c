#include "client/cli/file.h"

#include <errno.h>
#include <string.h>
#include <sys/stat.h>

#define MAX_FILE_BYTES ((size_t)1 << 30)

static bool read_stream(struct file *file, FILE *stream)
{
    struct stat about = {0};
    fstat(fileno(stream), &about);
    size_t capacity =
        about.st_size < (off_t)MAX_FILE_BYTES ? (size_t)about.st_size + 4096 : SIZE_MAX;
    for (; capacity < 2 * MAX_FILE_BYTES; capacity *= 2) {
        char *larger = realloc(file->bytes, capacity);
        if (!larger)
            return false;
        file->bytes = larger;
        file->size += fread(file->bytes + file->size, 1, capacity - file->size, stream);
        if (file->size < capacity) {
            file->bytes[file->size] = '\0';
            return !ferror(stream);
        }
        if (capacity >= MAX_FILE_BYTES)
            break;
    }
    errno = EFBIG;
    return false;
}

bool file_read(struct file *file, const char *path)
{
    *file = (struct file){0};
    const bool is_stdin = strcmp(path, "-") == 0;
    FILE *stream = is_stdin ? stdin : fopen(path, "rbe");
    bool done = stream && read_stream(file, stream);
    if (!done && errno == EFBIG)
        problem_set(ARMCLD_ERROR_LIMIT, "%s is too large; a file must be under 1 GiB", path);
    else if (!done)
        problem_set(ARMCLD_ERROR_FILE, "cannot read %s: %m", path);
    if (stream && !is_stdin)
        fclose(stream);
    return done;
}

void file_free(struct file *file)
{
    free(file->bytes);
    *file = (struct file){0};
}

char *file_text(const struct file *file)
{
    if (strlen(file->bytes) != file->size) {
        problem_set(ARMCLD_ERROR_FILE,
                    "it holds zero bytes, so it is binary or UTF-16; save it as UTF-8 text");
        return NULL;
    }
    return file->bytes + (strncmp(file->bytes, "\xef\xbb\xbf", 3) == 0 ? 3 : 0);
}

bool file_finish(FILE *stream, const char *path)
{
    const bool written = stream && !ferror(stream);
    return (stream && fclose(stream) == 0 && written) ||
           fail(ARMCLD_ERROR_FILE, "cannot write %s: %m", path);
}

bool make_folder(const char *path)
{
    AUTO_FREE char *partial = format_text("%s", path);
    for (char *slash = partial; *slash && (slash = strchr(slash + 1, '/'));) {
        *slash = '\0';
        mkdir(partial, 0777);
        *slash = '/';
    }
    struct stat about;
    if (mkdir(path, 0777) == 0 ||
        (errno == EEXIST && stat(path, &about) == 0 && S_ISDIR(about.st_mode)))
        return true;
    return fail(ARMCLD_ERROR_FILE, "cannot make the folder %s: %m", path);
}
