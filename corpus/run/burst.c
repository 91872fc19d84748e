// Six processes of 4 MiB each crash at once. With an argument, that memory is shared and only their
// parent has touched it, so it is no part of their resident size.
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
	PROCESSES = 6,
	SIZE = 4 << 20
};

int main(int argc, char **argv)
{
	(void)argv;
	int kind = argc > 1 ? MAP_SHARED : MAP_PRIVATE, start[2];
	void *memory = mmap(NULL, SIZE, PROT_READ | PROT_WRITE, kind | MAP_ANONYMOUS, -1, 0);
	if (memory == MAP_FAILED || pipe(start) != 0)
		return 1;
	memset(memory, 1, SIZE);
	for (int i = 0; i < PROCESSES; i++) {
		if (fork() == 0) {
			close(start[1]);
			(void)!read(start[0], &(char){0}, 1);
			abort();
		}
	}
	close(start[1]);
	while (wait(NULL) > 0)
		continue;
	return 0;
}
