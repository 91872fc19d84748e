#include "src/capture/pairing.h"

#include <criterion/criterion.h>

#define MIB (1ULL << 20)
#define GIB (1ULL << 30)

static const struct ch_room ample = {1024 * GIB, 1024 * GIB};

static unsigned share(uint64_t first, uint64_t second, struct ch_room room, unsigned jobs)
{
	return ch_pairing_share((struct ch_dump_size[]){{first, false}, {second, false}}, room, jobs);
}

Test(pairing, threads_are_shared_by_size)
{
	cr_assert_eq(share(GIB, GIB, ample, 2), 1);
	cr_assert_eq(share(GIB, GIB, ample, 16), 8);
	cr_assert_eq(share(GIB, 3 * GIB, ample, 16), 4);
	cr_assert_eq(share(3 * GIB, GIB, ample, 16), 12);
}

Test(pairing, each_dump_of_a_pair_has_a_thread)
{
	for (unsigned jobs = 1; jobs <= 256; jobs++) {
		for (uint64_t other = MIB; other <= 64 * GIB; other *= 2)
			cr_assert_lt(share(GIB, other, ample, jobs), jobs);
	}
}

Test(pairing, a_small_dump_takes_no_thread_from_a_large_one)
{
	cr_assert_eq(share(GIB / 10, GIB, ample, 2), 0);
	cr_assert_eq(share(GIB, GIB / 10, ample, 2), 0);
	cr_assert_eq(share(MIB, MIB, ample, 2), 0);
}

Test(pairing, dumps_that_would_not_fit_together_are_read_in_turn)
{
	cr_assert_eq(share(8 * GIB, 8 * GIB, (struct ch_room){32 * GIB, 0}, 2), 0);
	cr_assert_eq(share(8 * GIB, 8 * GIB, (struct ch_room){64 * GIB, 0}, 2), 1);
	cr_assert_eq(share(UINT64_MAX - 1, UINT64_MAX - 1, ample, 2), 0);

	struct ch_dump_size packed[] = {{GIB, true}, {GIB, true}};
	cr_assert_eq(ch_pairing_share(packed, (struct ch_room){64 * GIB, 3 * GIB / 2}, 2), 0);
	cr_assert_eq(ch_pairing_share(packed, (struct ch_room){64 * GIB, 3 * GIB}, 2), 1);
}
