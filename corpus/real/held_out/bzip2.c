// A collector that writes one compressed log for each host, on libbz2.
#include "../causes.h"

#include <bzlib.h>
#include <malloc.h>
#include <pthread.h>
#include <semaphore.h>

struct host_log {
	FILE *file;
	BZFILE *packer;
};

struct collector {
	sem_t uploaded;
	struct host_log logs[64];
} g_collector;

// The log of a host that has gone stays open.
static void open_log(int number)
{
	struct host_log *log = &g_collector.logs[number];
	int error;
	log->file = tmpfile();
	log->packer = BZ2_bzWriteOpen(&error, log->file, 2, 0, 0);
	for (int i = 0; i < 4000 && error == BZ_OK; i++) {
		char line[64];
		int length = snprintf(line, sizeof(line), "host %d: request %d took 3 ms\n", number, i);
		BZ2_bzWrite(&error, log->packer, line, length);
	}
	require(error == BZ_OK);
}

static void *upload_summary(void *unused)
{
	char text[8 * 1024];
	char packed[1024];
	unsigned size = sizeof(packed);
	memset(text, '.', sizeof(text));
	require(BZ2_bzBuffToBuffCompress(packed, &size, text, sizeof(text), 1, 0, 0) == BZ_OK);
	sem_post(&g_collector.uploaded);
	return unused;
}

// The thread is neither joined nor detached.
static void start_upload(int number)
{
	(void)number;
	pthread_attr_t attributes;
	pthread_attr_init(&attributes);
	pthread_attr_setstacksize(&attributes, 64 * 1024);
	pthread_t thread;
	require(pthread_create(&thread, &attributes, upload_summary, NULL) == 0);
	pthread_attr_destroy(&attributes);
	sem_wait(&g_collector.uploaded);
}

int main(void)
{
	mallopt(M_ARENA_MAX, 1); // a new arena would be a second cause of growth
	sem_init(&g_collector.uploaded, 0, 0);
	static const struct cause causes[] = {
	    {"open-logs", 10, open_log}, {"threads", 270, start_upload}, {0}};
	return grow_on_request(causes);
}
