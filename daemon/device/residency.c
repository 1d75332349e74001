#include "daemon/device/residency.h"

#include <link.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

// A segment that is not writable holds only the file's bytes, so dropping it loses nothing.
static int release_object(struct dl_phdr_info *object, size_t size, void *context)
{
    (void)size, (void)context;
    if (!strstr(object->dlpi_name, "/libLLVM") && !strstr(object->dlpi_name, "/libclang-cpp"))
        return 0;
    const size_t page = (size_t)sysconf(_SC_PAGESIZE);
    for (size_t i = 0; i < object->dlpi_phnum; i++) {
        const ElfW(Phdr) *segment = &object->dlpi_phdr[i];
        if (segment->p_type != PT_LOAD || (segment->p_flags & PF_W) || segment->p_filesz < 2 * page)
            continue;
        uintptr_t start = object->dlpi_addr + segment->p_vaddr;
        size_t skipped = -start % page, length = (segment->p_filesz - skipped) / page * page;
        void *pages = (void *)(start + skipped); // NOLINT(performance-no-int-to-ptr)
        madvise(pages, length, MADV_COLD);
        madvise(pages, length, MADV_DONTNEED);
    }
    return 0;
}

void release_compiler_pages(void)
{
    dl_iterate_phdr(release_object, NULL);
}
