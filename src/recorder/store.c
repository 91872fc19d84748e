#include "src/recorder/store.h"

#include <errno.h>
#include <stdbool.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

struct ch_recorder_header ch_header = {.magic = CH_RECORDER_MAGIC, .version = CH_RECORDER_VERSION};

static void *chunks[CH_RECORDER_CHUNKS];
static uint64_t used = 8; // no record has the id 0

void ch_header_flag(uint32_t flag)
{
	__atomic_fetch_or(&ch_header.flags, flag, __ATOMIC_RELEASE);
}

// By system call, since tcmalloc replaces mmap with one that runs hooks.
static void *map(void **link, size_t size)
{
	long address = syscall(SYS_mmap, NULL, size, PROT_READ | PROT_WRITE,
	                       MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
	if (address == -1) {
		ch_header_flag(CH_RECORDER_STARVED);
		return NULL;
	}
	void *mine = (void *)address, *theirs = NULL; // NOLINT(performance-no-int-to-ptr)
	// The tables are sparse. This also keeps the kernel from joining them to the program's
	// mappings.
	madvise(mine, size, MADV_NOHUGEPAGE);
	if (__atomic_compare_exchange_n(link, &theirs, mine, false, __ATOMIC_ACQ_REL, __ATOMIC_ACQUIRE))
		return mine;
	syscall(SYS_munmap, mine, size);
	return theirs;
}

void *ch_store_mapping(void **link, size_t size)
{
	void *mapping = __atomic_load_n(link, __ATOMIC_ACQUIRE);
	if (mapping)
		return mapping;
	int saved = errno;
	mapping = map(link, size);
	errno = saved;
	return mapping;
}

void *ch_store_add(size_t size, uint32_t *id)
{
	size = (size + 7) / 8 * 8;
	uint64_t start;
	do
		start = __atomic_fetch_add(&used, size, __ATOMIC_RELAXED);
	while (start % CH_RECORDER_CHUNK_SIZE + size > CH_RECORDER_CHUNK_SIZE);
	if (start / CH_RECORDER_CHUNK_SIZE >= CH_RECORDER_CHUNKS) {
		ch_header_flag(CH_RECORDER_STARVED);
		return NULL;
	}
	char *chunk = ch_store_mapping(&chunks[start / CH_RECORDER_CHUNK_SIZE], CH_RECORDER_CHUNK_SIZE);
	*id = start;
	return chunk ? chunk + start % CH_RECORDER_CHUNK_SIZE : NULL;
}

void ch_store_start(void)
{
	ch_header.chunks = (uintptr_t)chunks;
	ch_header.self = (uintptr_t)&ch_header;
}
