#include "log.h"
#include "truth.h"

struct log_chunk {
	struct log_chunk *older;
	size_t length;
	char text[0];
};
struct job_log {
	size_t bytes;
	struct log_chunk *newest;
};

job_log *log_open(void)
{
	return truth_calloc(1, sizeof(job_log), "job_log", "main()::farm > log");
}

void log_append(job_log *log, const char *line)
{
	size_t length = strlen(line) + 1;
	struct log_chunk *chunk = truth_malloc(sizeof(*chunk) + length, "log_chunk",
	                                       "main()::farm > older | main()::farm > newest");
	chunk->older = log->newest;
	chunk->length = length;
	memcpy(chunk->text, line, length);
	log->newest = chunk;
	log->bytes += length;
}

void log_close(job_log *log)
{
	while (log->newest) {
		struct log_chunk *chunk = log->newest;
		log->newest = chunk->older;
		truth_free(chunk);
	}
	truth_free(log);
}
