#include "base/pages.h"

#include <stdint.h>
#include <sys/mman.h>
#include <unistd.h>

void *pages_new(size_t size, bool huge)
{
    size_t whole = align_up(size, (size_t)getpagesize()), slack = huge ? HUGE_PAGE_SIZE : 0, head;
    char *block =
        mmap(NULL, whole + slack, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

    if (block == MAP_FAILED)
        memory_exhausted();
    if (!huge)
        return block;

    /* Only aligned stretches can become huge pages. */
    head = -(uintptr_t)block & (HUGE_PAGE_SIZE - 1);
    if (head > 0)
        munmap(block, head);
    munmap(block + head + whole, slack - head);
    madvise(block + head, whole, MADV_HUGEPAGE);
    return block + head;
}

void pages_free(void *block, size_t size)
{
    if (block != NULL)
        munmap(block, size);
}

void pages_forget(void *pages, size_t size)
{
    madvise(pages, size, MADV_DONTNEED);
}
