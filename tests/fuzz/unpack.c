// Containers, nested in any order.
#include "formats/unpack/unpack.h"

#include <sys/mman.h>
#include <unistd.h>

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
	int fd = memfd_create("input", 0);
	if (fd < 0 || pwrite(fd, bytes, size, 0) != (ssize_t)size)
		abort();
	CH_AUTO(ch_file) *file = NULL;
	ch_error_destroy(ch_unpack_descriptor(fd, &(struct ch_unpack_options){.jobs = 1}, &file));
	close(fd);
	return 0;
}
