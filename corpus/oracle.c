// A preload library that knows every live block, whichever allocator is loaded after it:
//
//     LD_PRELOAD=./oracle.so:libtcmalloc.so.4 PROGRAM
//
// The record is a shared mapping of the file `oracle.PID`, in $ORACLE_DIR or the working folder.
// So it outlives the process, stays out of the core, and can be read with no help from coreheap
// (tests/e2e/oracle.py). Addresses are stored inverted, and keep no block reachable. With
// $ORACLE_ABORT_AT_EXIT set, a program that would end normally dumps core instead.
//
// The process may stop at any instruction. Each change is therefore one store, made while the call
// is listed as in flight. A block is recorded after the allocator returns it and is struck out
// before the allocator gets it back, so whatever the record calls live is certainly live.
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

// Not from <stdlib.h>, whose declarations of the functions below vary between C libraries.
char *getenv(const char *name);

enum {
	MAX_CALLS = 1024,
	BUCKETS = 1 << 20,
#ifdef SMALL_RECORD // for LLDB, which writes out every page of it
	MAX_ENTRIES = 1 << 17,
#else
	MAX_ENTRIES = sizeof(void *) == 8 ? 1 << 25 : 1 << 22,
#endif
};

struct call {
	_Atomic uint64_t active;
	_Atomic uint64_t wanted;   // 1 + the bytes asked for, or 0 when it only frees
	_Atomic uint64_t released; // the block being freed or resized, inverted; or 0
	uint64_t padding[5];       // to a cache line
};

// One for each address that was ever returned.
struct entry {
	uint64_t address;      // inverted
	_Atomic uint64_t size; // usable bytes; 0 while it is free
	uint64_t next;         // in its bucket; entries count from 1
};

struct record {
	_Atomic uint64_t entry_count;
	char allocator[56]; // the start of the name of the library that serves malloc
	struct call calls[MAX_CALLS];
	_Atomic uint32_t buckets[BUCKETS];
	struct entry entries[MAX_ENTRIES];
};

#define THREAD_LOCAL _Thread_local __attribute__((tls_model("initial-exec")))

static struct record *record;
static char folder[PATH_MAX - 32];
static pid_t owner;
static atomic_bool can_measure, forking;
static int fork_pipe[2];
static THREAD_LOCAL unsigned depth, last_call;
static THREAD_LOCAL bool resolving, is_forker;

// An older dlsym allocates, before the allocator can be found.
static _Alignas(16) char early[4096];
static atomic_size_t early_used;

static _Noreturn void fail(const char *what)
{
	char text[128];
	(void)!write(STDERR_FILENO, text, snprintf(text, sizeof(text), "oracle: %s\n", what));
	_exit(99);
}

static void *resolve(const char *name)
{
	resolving = true;
	void *function = dlsym(RTLD_NEXT, name);
	resolving = false;
	if (!function)
		fail(name);
	return function;
}

// The definition of a function that the next library gives.
#define NEXT(name)                                                                                 \
	({                                                                                             \
		static void *_Atomic next;                                                                 \
		if (!next)                                                                                 \
			next = resolve(#name);                                                                 \
		(__typeof__(name) *)(void *)next;                                                          \
	})

static struct record *create_record(void)
{
	char path[PATH_MAX];
	owner = getpid();
	(void)snprintf(path, sizeof(path), "%s/oracle.%d", folder, owner);
	int fd = open(path, O_RDWR | O_CREAT | O_TRUNC | O_CLOEXEC, 0644);
	if (fd < 0 || ftruncate(fd, sizeof(*record)))
		fail("cannot create the record");
	struct record *made = mmap(NULL, sizeof(*made), PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	if (made == MAP_FAILED)
		fail("cannot map the record");
	close(fd);
	madvise(made, sizeof(*made), MADV_RANDOM);
	return made;
}

// The first call comes before the second thread, since starting a thread allocates.
static void start(void)
{
	const char *chosen = getenv("ORACLE_DIR");
	if (chosen)
		(void)snprintf(folder, sizeof(folder), "%s", chosen);
	else if (!getcwd(folder, sizeof(folder)))
		fail("no working folder");
	record = create_record();
}

// A child needs the record as it was at the fork. So the parent holds back all calls until the
// child has made its copy and closed the pipe.
static void before_fork(void)
{
	while (atomic_exchange(&forking, true))
		sched_yield();
	is_forker = true;
	for (unsigned i = 0; i < MAX_CALLS; i++)
		while (record->calls[i].active)
			sched_yield();
	if (pipe2(fork_pipe, O_CLOEXEC))
		fail("no pipe");
}

static void finish_fork(void)
{
	if (!is_forker)
		return;
	int saved = errno;
	if (getpid() != owner) {
		struct record *parent = record;
		record = create_record();
		record->entry_count = parent->entry_count;
		memcpy(record->allocator, parent->allocator, sizeof(record->allocator));
		memcpy((void *)record->buckets, (void *)parent->buckets, sizeof(record->buckets));
		memcpy(record->entries, parent->entries, record->entry_count * sizeof(struct entry));
		munmap(parent, sizeof(*parent));
	}
	close(fork_pipe[1]);
	char byte;
	while (read(fork_pipe[0], &byte, 1) < 0 && errno == EINTR)
		;
	close(fork_pipe[0]);
	is_forker = false;
	forking = false;
	errno = saved;
}

size_t malloc_usable_size(void *block);

// musl gives no more than was asked for, and a size of 0 would stand for a free block.
static size_t usable_size(void *block)
{
	size_t size = NEXT(malloc_usable_size)(block);
	return size ? size : 1;
}

// tcmalloc's malloc_usable_size allocates until that library is initialised, which happens before
// this constructor. Blocks from that time are measured here.
__attribute__((constructor)) static void finish_starting(void)
{
	if (!record)
		start();
	for (uint64_t i = 0; i < record->entry_count; i++) {
		struct entry *entry = &record->entries[i];
		if (entry->size) // NOLINTNEXTLINE(performance-no-int-to-ptr): the address is disguised
			entry->size = usable_size((void *)(uintptr_t)~entry->address);
	}
	can_measure = true;
	Dl_info library;
	if (!dladdr(resolve("malloc"), &library))
		fail("malloc is in no library");
	const char *slash = strrchr(library.dli_fname, '/');
	(void)snprintf(record->allocator, sizeof(record->allocator), "%s",
	               slash ? slash + 1 : library.dli_fname);
	pthread_atfork(before_fork, finish_fork, finish_fork);
}

__attribute__((destructor)) static void abort_at_exit(void)
{
	if (getenv("ORACLE_ABORT_AT_EXIT"))
		__builtin_abort();
}

static uint64_t disguise(const void *block)
{
	return ~(uint64_t)(uintptr_t)block;
}

// Returns the size that it had. Only the thread that holds a block comes here with it.
static uint64_t set_size(const void *block, uint64_t size)
{
	uintptr_t address = (uintptr_t)block;
	_Atomic uint32_t *bucket = &record->buckets[(address >> 4 ^ address >> 24) % BUCKETS];
	uint32_t head = *bucket;
	for (uint64_t at = head; at; at = record->entries[at - 1].next)
		if (record->entries[at - 1].address == disguise(block))
			return atomic_exchange(&record->entries[at - 1].size, size);
	uint64_t number = ++record->entry_count;
	if (number > MAX_ENTRIES)
		fail("the record is full");
	struct entry *entry = &record->entries[number - 1];
	entry->address = disguise(block);
	entry->size = size;
	do
		entry->next = head;
	while (!atomic_compare_exchange_weak(bucket, &head, number));
	return 0;
}

static struct call *enter(uint64_t wanted, const void *released)
{
	if (!record)
		start();
	if (is_forker && getpid() != owner)
		finish_fork(); // another library's fork handler runs before ours
	for (;; last_call = (last_call + 1) % MAX_CALLS) {
		struct call *call = &record->calls[last_call];
		if (atomic_exchange(&call->active, 1))
			continue;
		if (!forking || is_forker || depth) {
			depth++;
			atomic_store_explicit(&call->wanted, wanted, memory_order_release);
			atomic_store_explicit(&call->released, released ? disguise(released) : 0,
			                      memory_order_release);
			return call;
		}
		call->active = 0;
		while (forking)
			sched_yield();
	}
}

// One entry point may call another, and so record a block twice. That does no harm.
static void *leave(struct call *call, void *block)
{
	if (block)
		set_size(block, can_measure ? usable_size(block) : 1);
	atomic_store_explicit(&call->wanted, 0, memory_order_release);
	atomic_store_explicit(&call->released, 0, memory_order_release);
	atomic_store_explicit(&call->active, 0, memory_order_release);
	depth--;
	return block;
}

static void *allocate_early(size_t size)
{
	size_t offset = atomic_fetch_add(&early_used, (size + 15) & ~(size_t)15);
	return offset + size <= sizeof(early) ? early + offset : NULL;
}

#define ALLOCATOR(name, bytes, parameters, ...)                                                    \
	void *name parameters                                                                          \
	{                                                                                              \
		if (resolving)                                                                             \
			return allocate_early(bytes);                                                          \
		struct call *call = enter((uint64_t)(bytes) + 1, NULL);                                    \
		return leave(call, NEXT(name)(__VA_ARGS__));                                               \
	}

#define RESIZER(name, bytes, parameters, ...)                                                      \
	void *name parameters                                                                          \
	{                                                                                              \
		struct call *call = enter((uint64_t)(bytes) + 1, old);                                     \
		uint64_t old_size = old ? set_size(old, 0) : 0;                                            \
		void *block = NEXT(name)(__VA_ARGS__);                                                     \
		if (old && !block && (bytes))                                                              \
			set_size(old, old_size);                                                               \
		return leave(call, block);                                                                 \
	}

#define RELEASER(name, parameters, ...)                                                            \
	void name parameters                                                                           \
	{                                                                                              \
		if (!block || (uintptr_t)block - (uintptr_t)early < sizeof(early))                         \
			return;                                                                                \
		struct call *call = enter(0, block);                                                       \
		set_size(block, 0);                                                                        \
		NEXT(name)(__VA_ARGS__);                                                                   \
		leave(call, NULL);                                                                         \
	}

// tcmalloc offers each function under a second name as well.
#define C_FUNCTIONS(prefix)                                                                        \
	ALLOCATOR(prefix##malloc, size, (size_t size), size)                                           \
	ALLOCATOR(prefix##calloc, (count * size), (size_t count, size_t size), count, size)            \
	ALLOCATOR(prefix##memalign, size, (size_t align, size_t size), align, size)                    \
	ALLOCATOR(prefix##valloc, size, (size_t size), size)                                           \
	ALLOCATOR(prefix##pvalloc, size, (size_t size), size)                                          \
	RESIZER(prefix##realloc, size, (void *old, size_t size), old, size)                            \
	RELEASER(prefix##free, (void *block), block)                                                   \
	int prefix##posix_memalign(void **ret, size_t align, size_t size)                              \
	{                                                                                              \
		struct call *call = enter((uint64_t)size + 1, NULL);                                       \
		int error = NEXT(prefix##posix_memalign)(ret, align, size);                                \
		leave(call, error ? NULL : *ret);                                                          \
		return error;                                                                              \
	}

C_FUNCTIONS()
C_FUNCTIONS(tc_)
ALLOCATOR(aligned_alloc, size, (size_t align, size_t size), align, size)
ALLOCATOR(tc_malloc_skip_new_handler, size, (size_t size), size)
RELEASER(tc_cfree, (void *block), block)
RELEASER(tc_free_sized, (void *block, size_t size), block, size)

void *reallocarray(void *old, size_t count, size_t size)
{
	size_t bytes;
	if (!__builtin_mul_overflow(count, size, &bytes))
		return realloc(old, bytes);
	errno = ENOMEM;
	return NULL;
}

// The C++ operators go through the C functions, which every allocator serves from the same heap.
// Only a failure goes to the real operator, so no exception passes through a call in flight.
#if __SIZEOF_SIZE_T__ == 8
#define SIZE_T "m"
#else
#define SIZE_T "j"
#endif
#define ALIGNED "St11align_val_t"
#define NOTHROW "RKSt9nothrow_t"

#define OPERATOR_NEW(name, symbol, attempt)                                                        \
	void *name(size_t size, size_t second, size_t third) __asm__(symbol);                          \
	void *name(size_t size, size_t second, size_t third)                                           \
	{                                                                                              \
		void *block = (attempt);                                                                   \
		return block ? block : ((__typeof__(name) *)resolve(symbol))(size, second, third);         \
	}

#define OPERATOR_DELETE(name, symbol)                                                              \
	void name(void *block) __asm__(symbol);                                                        \
	void name(void *block)                                                                         \
	{                                                                                              \
		free(block);                                                                               \
	}

// Each operator under its mangled name, and under tcmalloc's own.
#define NEW(name, mangled, attempt)                                                                \
	OPERATOR_NEW(cxx_##name, mangled, attempt)                                                     \
	OPERATOR_NEW(own_##name, "tc_" #name, attempt)
#define DELETE(name, mangled)                                                                      \
	OPERATOR_DELETE(cxx_##name, mangled)                                                           \
	OPERATOR_DELETE(own_##name, "tc_" #name)

#define CXX_OPERATORS(new, delete, new_code, delete_code)                                          \
	NEW(new, new_code SIZE_T, malloc(size))                                                        \
	NEW(new##_nothrow, new_code SIZE_T NOTHROW, malloc(size))                                      \
	NEW(new##_aligned, new_code SIZE_T ALIGNED, memalign(second, size))                            \
	NEW(new##_aligned_nothrow, new_code SIZE_T ALIGNED NOTHROW, memalign(second, size))            \
	DELETE(delete, delete_code)                                                                    \
	DELETE(delete##_nothrow, delete_code NOTHROW)                                                  \
	DELETE(delete##_sized, delete_code SIZE_T)                                                     \
	DELETE(delete##_aligned, delete_code ALIGNED)                                                  \
	DELETE(delete##_aligned_nothrow, delete_code ALIGNED NOTHROW)                                  \
	DELETE(delete##_sized_aligned, delete_code SIZE_T ALIGNED)

CXX_OPERATORS(new, delete, "_Znw", "_ZdlPv")
CXX_OPERATORS(newarray, deletearray, "_Zna", "_ZdaPv")
