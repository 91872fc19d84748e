// The client brings in curl and a TLS library, which take longer to load than a small dump takes
// to analyse. So it is loaded when a file is first missed, and need not be installed otherwise.
#include "symbols/files/debuginfod.h"

#include "base/alloc.h"

#include <dlfcn.h>
#include <errno.h>
#include <pthread.h>
#include <string.h>
#include <unistd.h>

#define LIBRARY "libdebuginfod.so.1"

typedef struct debuginfod_client *begin_function(void);
typedef void end_function(struct debuginfod_client *client);
// Returns a descriptor, or a negated errno.
typedef int find_function(struct debuginfod_client *client, const unsigned char *id, int size,
                          char **path);

static const char *const finders[] = {
    [CH_SERVED_BINARY] = "debuginfod_find_executable",
    [CH_SERVED_DEBUG_FILE] = "debuginfod_find_debuginfo",
};

static void load(struct ch_debuginfod *debuginfod)
{
	debuginfod->library = dlopen(LIBRARY, RTLD_NOW);
	begin_function *begin = debuginfod->library
	                            ? (begin_function *)dlsym(debuginfod->library, "debuginfod_begin")
	                            : NULL;
	debuginfod->client = begin ? begin() : NULL;
	if (!debuginfod->client)
		debuginfod->failure = ch_strdup(LIBRARY " could not be loaded; install it");
}

// A server that does not answer would cost its time limit again for each module.
static bool is_lasting(int error)
{
	return error == ECONNREFUSED || error == EHOSTUNREACH || error == ETIME || error == ETIMEDOUT;
}

char *ch_debuginfod_fetch(struct ch_debuginfod *debuginfod, enum ch_served what,
                          struct ch_build_id id)
{
	if (!debuginfod->client && !debuginfod->failure)
		load(debuginfod);
	find_function *find =
	    debuginfod->failure ? NULL : (find_function *)dlsym(debuginfod->library, finders[what]);
	// The client takes a size of 0 to mean that the id is a string.
	if (!find || !id.size)
		return NULL;
	char *path = NULL;
	// Two dumps that are analysed at once want the same files. The second waits, and then finds the
	// file in the client's cache.
	static pthread_mutex_t fetching = PTHREAD_MUTEX_INITIALIZER;
	pthread_mutex_lock(&fetching);
	int result = find(debuginfod->client, id.bytes, id.size, &path);
	pthread_mutex_unlock(&fetching);
	if (result >= 0) {
		close(result);
		return path;
	}
	if (is_lasting(-result))
		debuginfod->failure = ch_format("no server answered (%s)", strerror(-result));
	return NULL;
}

// The library stays loaded: curl's own dependencies do not all survive being unloaded.
void ch_debuginfod_release(struct ch_debuginfod *debuginfod)
{
	end_function *end =
	    debuginfod->client ? (end_function *)dlsym(debuginfod->library, "debuginfod_end") : NULL;
	if (end)
		end(debuginfod->client);
	free(debuginfod->failure);
	*debuginfod = (struct ch_debuginfod){0};
}
