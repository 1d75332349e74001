#include "daemon/base/files.h"

#include "daemon/base/util.h"

#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

bool read_all(int fd, void *data, size_t size)
{
    for (size_t done = 0; done < size;) {
        ssize_t count = TEMP_FAILURE_RETRY(read(fd, (char *)data + done, size - done));
        if (count <= 0)
            return false;
        done += count;
    }
    return true;
}

bool write_all(int fd, const void *data, size_t size)
{
    for (size_t done = 0; done < size;) {
        ssize_t count = TEMP_FAILURE_RETRY(write(fd, (const char *)data + done, size - done));
        if (count <= 0)
            return false;
        done += count;
    }
    return true;
}

void *read_file(const char *path, size_t max_size, size_t *size)
{
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (fd < 0)
        return NULL;
    void *bytes = NULL;
    struct stat about;
    if (fstat(fd, &about) == 0 && S_ISREG(about.st_mode) && (uint64_t)about.st_size <= max_size) {
        *size = about.st_size;
        bytes = malloc(*size + 1);
    }
    if (bytes && !read_all(fd, bytes, *size)) {
        free(bytes);
        bytes = NULL;
    }
    close(fd);
    return bytes;
}

bool make_folders(const char *path)
{
    AUTO_FREE char *copy = strdup(path);
    if (!copy || !*copy)
        return false;
    for (char *slash = copy; (slash = strchr(slash + 1, '/'));) {
        *slash = '\0';
        mkdir(copy, 0755);
        *slash = '/';
    }
    return mkdir(copy, 0755) == 0 || errno == EEXIST;
}

static int remove_one(const char *path, const struct stat *about, int kind, struct FTW *place)
{
    (void)about, (void)kind, (void)place;
    remove(path);
    return 0;
}

void remove_tree(const char *path)
{
    nftw(path, remove_one, 16, FTW_DEPTH | FTW_PHYS | FTW_MOUNT);
}
