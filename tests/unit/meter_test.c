#include "src/cli/meter.h"

#include <criterion/criterion.h>
#include <fcntl.h>
#include <unistd.h>

// Reads on until the text has come.
static void await(int fd, const char *wanted)
{
	char seen[1 << 16] = "";
	for (size_t length = 0; !strstr(seen, wanted); length++)
		cr_assert(length + 1 < sizeof(seen) && read(fd, &seen[length], 1) == 1);
}

Test(meter, shows_the_stage_and_the_time_left_and_then_erases_them, .timeout = 60)
{
	int ends[2];
	cr_assert(pipe(ends) == 0 && dup2(ends[1], STDERR_FILENO) >= 0);
	struct ch_meter *meter = ch_meter_create(true, false);
	ch_progress_begin(ch_meter_progress(meter), "tracing", 200);
	ch_progress_set(ch_meter_progress(meter), 100);
	await(ends[0], "\rtracing              [##########          ] 50%  0:");
	await(ends[0], " left");
	ch_meter_destroy(meter);
	await(ends[0], "                    \r");
}
