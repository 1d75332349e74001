#include "daemon/worker/programs/cache.h"

#include "daemon/base/files.h"
#include "daemon/base/log.h"
#include "daemon/base/util.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>
#include <xxhash.h>

// Names the folder and starts each entry. Change it with the format.
#define CACHE_VERSION "v1"
#define ENTRY_SUFFIX ".entry"
#define PARTIAL_PREFIX "partial-"

enum { MAX_ENTRY_BYTES = 256 << 20, ABANDONED_AFTER_S = 600 };

struct header {
    char version[16];
    struct cache_key key;
    XXH128_canonical_t checksum; // of the bytes that follow
};

struct listed_entry {
    char name[2 * sizeof(struct cache_key) + sizeof(ENTRY_SUFFIX)];
    struct timespec used;
    uint64_t bytes;
};

struct cache_key cache_key_of(const char *const *parts)
{
    XXH128_canonical_t chain[2] = {0};
    for (; *parts; parts++) {
        XXH128_canonicalFromHash(&chain[1], XXH3_128bits(*parts, strlen(*parts)));
        XXH128_canonicalFromHash(&chain[0], XXH3_128bits(chain, sizeof(chain)));
    }
    struct cache_key key;
    memcpy(key.bytes, chain[0].digest, sizeof(key.bytes));
    return key;
}

static struct header header_for(struct cache_key key, const void *data, size_t size)
{
    struct header header = {.version = "armcld " CACHE_VERSION, .key = key};
    XXH128_canonicalFromHash(&header.checksum, XXH3_128bits(data, size));
    return header;
}

static void entry_path(const struct cache *cache, struct cache_key key, char path[PATH_MAX])
{
    XXH128_hash_t hash = XXH128_hashFromCanonical((const XXH128_canonical_t *)key.bytes);
    snprintf(path, PATH_MAX, "%s/%016llx%016llx" ENTRY_SUFFIX, cache->folder,
             (unsigned long long)hash.high64, (unsigned long long)hash.low64);
}

static int oldest_first(const void *left, const void *right)
{
    const struct timespec *a = &((const struct listed_entry *)left)->used;
    const struct timespec *b = &((const struct listed_entry *)right)->used;
    if (a->tv_sec != b->tv_sec)
        return a->tv_sec < b->tv_sec ? -1 : 1;
    return (a->tv_nsec > b->tv_nsec) - (a->tv_nsec < b->tv_nsec);
}

// Also removes what writers that were killed left behind.
static struct listed_entry *list_entries(DIR *folder, size_t *count)
{
    struct listed_entry *entries = NULL;
    size_t room = 0;
    for (const struct dirent *file; (file = readdir(folder));) {
        struct stat about;
        if (fstatat(dirfd(folder), file->d_name, &about, AT_SYMLINK_NOFOLLOW) != 0)
            continue;
        if (!strncmp(file->d_name, PARTIAL_PREFIX, strlen(PARTIAL_PREFIX)) &&
            llabs(time(NULL) - about.st_mtime) > ABANDONED_AFTER_S)
            unlinkat(dirfd(folder), file->d_name, 0);
        struct listed_entry entry = {.used = about.st_mtim, .bytes = about.st_size};
        if (strlen(file->d_name) != sizeof(entry.name) - 1 || !strstr(file->d_name, ENTRY_SUFFIX))
            continue;
        if (*count == room) {
            room = 2 * room + 64;
            struct listed_entry *grown = reallocarray(entries, room, sizeof(entry));
            if (!grown)
                break;
            entries = grown;
        }
        memcpy(entry.name, file->d_name, sizeof(entry.name));
        entries[(*count)++] = entry;
    }
    return entries;
}

// Counts the entries afresh, since other daemons add to them, and drops the least recently used.
static void trim(struct cache *cache)
{
    DIR *folder = opendir(cache->folder);
    if (!folder)
        return;
    size_t count = 0;
    AUTO_FREE struct listed_entry *entries = list_entries(folder, &count);
    uint64_t bytes = 0, kept = count;
    for (size_t i = 0; i < count; i++)
        bytes += entries[i].bytes;
    if (count && bytes > cache->max_bytes)
        qsort(entries, count, sizeof(*entries), oldest_first);
    for (size_t i = 0; i < count && bytes > cache->max_bytes; i++) {
        if (unlinkat(dirfd(folder), entries[i].name, 0) == 0 || errno == ENOENT) {
            bytes -= entries[i].bytes;
            kept--;
        }
    }
    closedir(folder);
    cache->entries = kept;
    cache->bytes = bytes;
}

static void note_write(struct cache *cache, bool succeeded)
{
    int error = errno;
    if (atomic_exchange(&cache->writable, succeeded) && !succeeded)
        log_warning(
            "cannot write to the cache folder %s (%s): new programs are kept in memory only",
            cache->folder, strerror(error));
}

void cache_open(struct cache *cache, const char *directory, uint64_t max_bytes)
{
    *cache = (struct cache){.max_bytes = max_bytes};
    if (!directory || !*directory || asprintf(&cache->folder, "%s/" CACHE_VERSION, directory) < 0) {
        cache->folder = NULL;
        return;
    }
    cache->writable = true;
    note_write(cache, make_folders(cache->folder) && access(cache->folder, W_OK | X_OK) == 0);
    trim(cache);
}

void *cache_load(struct cache *cache, struct cache_key key, size_t *size)
{
    if (!cache->folder)
        return NULL;
    char path[PATH_MAX];
    entry_path(cache, key, path);
    char *bytes = read_file(path, MAX_ENTRY_BYTES, size);
    if (!bytes)
        return NULL;
    if (*size >= sizeof(struct header)) {
        *size -= sizeof(struct header);
        struct header expected = header_for(key, bytes + sizeof(expected), *size);
        if (memcmp(bytes, &expected, sizeof(expected)) == 0) {
            utimensat(AT_FDCWD, path, NULL, 0);
            return memmove(bytes, bytes + sizeof(expected), *size);
        }
    }
    log_warning("the cache entry %s is damaged and will be rebuilt", path);
    unlink(path);
    free(bytes);
    return NULL;
}

void cache_remove(struct cache *cache, struct cache_key key)
{
    if (!cache->folder)
        return;
    char path[PATH_MAX];
    entry_path(cache, key, path);
    unlink(path);
}

static bool write_entry(const struct cache *cache, struct cache_key key, const void *data,
                        size_t size)
{
    char partial[PATH_MAX], path[PATH_MAX];
    snprintf(partial, sizeof(partial), "%s/" PARTIAL_PREFIX "XXXXXX", cache->folder);
    entry_path(cache, key, path);
    int fd = make_folders(cache->folder) ? mkostemp(partial, O_CLOEXEC) : -1;
    if (fd < 0)
        return false;
    // No fsync: after a power cut, the checksum tells. Entries are readable by all, so that a cache
    // filled by one user can ship in an image.
    struct header header = header_for(key, data, size);
    bool written = fchmod(fd, 0644) == 0 && write_all(fd, &header, sizeof(header)) &&
                   write_all(fd, data, size);
    if (close(fd) == 0 && written && rename(partial, path) == 0)
        return true;
    int error = errno;
    unlink(partial);
    errno = error;
    return false;
}

bool cache_store(struct cache *cache, struct cache_key key, const void *data, size_t size)
{
    if (!cache->folder || size + sizeof(struct header) > cache->max_bytes)
        return false;
    bool written = write_entry(cache, key, data, size);
    note_write(cache, written);
    trim(cache);
    return written;
}
