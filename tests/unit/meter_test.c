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

Test(meter, a_held_one_prints_nothing_until_it_is_shown, .timeout = 60)
{
	int ends[2];
	cr_assert(pipe2(ends, O_NONBLOCK) == 0 && dup2(ends[1], STDERR_FILENO) >= 0);
	CH_AUTO(ch_meter) *model = ch_meter_create(true, true);
	CH_AUTO(ch_meter) *held = ch_meter_create_held(model);
	ch_progress_begin(ch_meter_progress(held), "reading", 0);
	ch_progress_begin(ch_meter_progress(held), "tracing", 0);
	usleep(400000); // long enough for a bar
	cr_assert_eq(read(ends[0], &(char){0}, 1), -1);
	fcntl(ends[0], F_SETFL, 0);
	ch_meter_show(held);
	await(ends[0], " s  reading\n\rtracing");
}
