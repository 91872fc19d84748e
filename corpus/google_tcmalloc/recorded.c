// corpus/oracle.c for an allocator that is linked into the executable, where nothing can come
// before it. Linked with hidden symbols into the library that holds the guest program, the oracle
// sees that program's calls, and passes them on to the executable's functions.
//
// What the host allocates is not in the record. To account for it, `abort` first prints the
// allocator's own totals.
#include <dlfcn.h>

#undef RTLD_NEXT
#define RTLD_NEXT RTLD_DEFAULT
#include "../oracle.c" // NOLINT(bugprone-suspicious-include)

#include <signal.h>

void abort(void);
void abort(void)
{
	void (*print_totals)(void) = (void (*)(void))dlsym(RTLD_DEFAULT, "malloc_stats");
	if (!getenv("NO_TOTALS") && dup2(STDOUT_FILENO, STDERR_FILENO) >= 0)
		print_totals();
	for (;;)
		(void)raise(SIGABRT);
}
