#include "daemon/worker/programs/driver_cache.h"

#include "daemon/base/files.h"
#include "daemon/base/log.h"
#include "daemon/base/util.h"
#include "daemon/worker/driver/quirks.h"

#include <fcntl.h>
#include <glob.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>
#include <xxhash.h>

#define FOLDER_PREFIX "armcld-driver-"
#define KEPT_KEY CACHE_KEY("the driver's files")

enum { MIN_FREE_BYTES = 32 << 20, PROGRAM_ROOM_BYTES = 8 << 20, PROGRAM_ROOM_FILES = 256 };

// A saved entry is a sequence of these, each followed by the file's bytes.
struct kept_file {
    char path[120]; // under the private folder
    uint64_t size;
};

// A descriptor that holds the folder's lock, or -1 if it is in use, gone or not ours.
static int lock_folder(const char *path)
{
    int fd = open(path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    if (fd < 0)
        return -1;
    struct stat about;
    if (flock(fd, LOCK_EX | LOCK_NB) == 0 && lstat(path, &about) == 0 && about.st_uid == geteuid())
        return fd;
    close(fd);
    return -1;
}

static void remove_abandoned_folders(const char *parent)
{
    char pattern[PATH_MAX];
    snprintf(pattern, sizeof(pattern), "%s/" FOLDER_PREFIX "??????", parent);
    CLEANUP(globfree) glob_t found = {0};
    glob(pattern, GLOB_NOSORT, NULL, &found);
    for (size_t i = 0; i < found.gl_pathc; i++) {
        int lock = lock_folder(found.gl_pathv[i]);
        if (lock >= 0) {
            remove_tree(found.gl_pathv[i]);
            close(lock);
        }
    }
}

static bool has_room(const struct statvfs *disk, uint64_t bytes)
{
    return (!disk->f_blocks || (uint64_t)disk->f_bavail * disk->f_frsize >= bytes) &&
           (!disk->f_files || disk->f_favail >= PROGRAM_ROOM_FILES);
}

bool driver_cache_has_room(const struct driver_cache *driver_cache, struct status *status)
{
    struct statvfs disk;
    return !driver_cache->folder || statvfs(driver_cache->folder, &disk) != 0 ||
           has_room(&disk, PROGRAM_ROOM_BYTES) ||
           status_fail(
               status, STATUS_OUT_OF_MEMORY,
               "the driver's folder %s is full; a new program needs %d MiB and %d files there",
               driver_cache->folder, PROGRAM_ROOM_BYTES >> 20, PROGRAM_ROOM_FILES);
}

// PoCL loads shared objects from the folder, and aborts when it is full.
static bool make_folder_in(struct driver_cache *driver_cache, const char *parent)
{
    if (!parent || !*parent)
        return false;
    remove_abandoned_folders(parent);
    struct statvfs disk;
    if (statvfs(parent, &disk) != 0 || disk.f_flag & ST_NOEXEC || !has_room(&disk, MIN_FREE_BYTES))
        return false;
    // Another worker may take the new folder for abandoned before it is locked.
    for (int attempt = 0; attempt < 4; attempt++) {
        char path[PATH_MAX];
        snprintf(path, sizeof(path), "%s/" FOLDER_PREFIX "XXXXXX", parent);
        if (!mkdtemp(path))
            return false;
        driver_cache->lock = lock_folder(path);
        if (driver_cache->lock >= 0)
            return (driver_cache->folder = strdup(path));
    }
    return false;
}

static void restore_file(const char *folder, const struct kept_file *file, const void *data)
{
    if (!memchr(file->path, '\0', sizeof(file->path)) || strstr(file->path, ".."))
        return;
    char path[PATH_MAX];
    snprintf(path, sizeof(path), "%s/%s", folder, file->path);
    char *slash = strrchr(path, '/');
    *slash = '\0';
    make_folders(path);
    *slash = '/';
    int fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (fd < 0)
        return;
    if (!write_all(fd, data, file->size))
        unlink(path);
    close(fd);
}

static void restore(struct driver_cache *driver_cache)
{
    size_t size = 0;
    AUTO_FREE char *saved = cache_load(driver_cache->cache, KEPT_KEY, &size);
    if (!saved)
        return;
    driver_cache->saved_checksum = XXH3_64bits(saved, size);
    struct kept_file file;
    for (size_t at = 0; size - at >= sizeof(file); at += file.size) {
        memcpy(&file, saved + at, sizeof(file));
        at += sizeof(file);
        if (file.size > size - at)
            return;
        restore_file(driver_cache->folder, &file, saved + at);
    }
}

void driver_cache_open(struct driver_cache *driver_cache, struct cache *cache)
{
    *driver_cache = (struct driver_cache){.cache = cache};
    const char *parents[] = {getenv("TMPDIR"), "/tmp", cache ? cache->folder : NULL, "/var/tmp",
                             "/dev/shm"};
    for (size_t i = 0; i < COUNT_OF(parents) && !driver_cache->folder; i++)
        make_folder_in(driver_cache, parents[i]);
    quirks_set_environment(driver_cache->folder);
    if (!driver_cache->folder) {
        log_warning("neither /tmp nor the cache folder is writable, executable and has %d MiB "
                    "free: the driver will keep its files where it likes",
                    MIN_FREE_BYTES >> 20);
        return;
    }
    if (cache)
        restore(driver_cache);
}

static void append_file(FILE *archive, const char *path, const char *relative_path)
{
    size_t size = 0;
    AUTO_FREE void *data = read_file(path, MAX_KEPT_BYTES, &size);
    struct kept_file file = {.size = size};
    if (!data || strlen(relative_path) >= sizeof(file.path))
        return;
    memcpy(file.path, relative_path, strlen(relative_path) + 1);
    fwrite(&file, sizeof(file), 1, archive);
    fwrite(data, 1, size, archive);
}

void driver_cache_save(struct driver_cache *driver_cache)
{
    if (!driver_cache->folder || !driver_cache->cache)
        return;
    char pattern[PATH_MAX];
    snprintf(pattern, sizeof(pattern), "%s/" KEPT_FOLDER "/{*,*/*,*/*/*}", driver_cache->folder);
    CLEANUP(globfree) glob_t found = {0};
    if (glob(pattern, GLOB_BRACE, NULL, &found) != 0)
        return;

    AUTO_FREE char *bytes = NULL;
    size_t size = 0;
    FILE *archive = open_memstream(&bytes, &size);
    if (!archive)
        return;
    for (size_t i = 0; i < found.gl_pathc; i++)
        append_file(archive, found.gl_pathv[i],
                    found.gl_pathv[i] + strlen(driver_cache->folder) + 1);
    bool whole = !ferror(archive);
    if (fclose(archive) != 0 || !whole)
        return;
    uint64_t checksum = XXH3_64bits(bytes, size);
    if (checksum != driver_cache->saved_checksum)
        cache_store(driver_cache->cache, KEPT_KEY, bytes, size);
    driver_cache->saved_checksum = checksum;
}

void driver_cache_close(struct driver_cache *driver_cache)
{
    if (!driver_cache->folder)
        return;
    remove_tree(driver_cache->folder);
    close(driver_cache->lock);
    free(driver_cache->folder);
    driver_cache->folder = NULL;
}
