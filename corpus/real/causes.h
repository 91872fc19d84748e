// The main loop of a program that uses a real library, and grows for a reason that it is told.
//
// It first takes a few steps of every cause, so that each has a share of the first dump. It then
// reads the name of a cause from each line of its input, and takes that cause's steps. It prints a
// line whenever it is ready to be dumped.
#pragma once

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct cause {
	const char *name;
	int steps;
	void (*step)(int number);
};

static int warm_up_steps(const struct cause *cause)
{
	return cause->steps / 40;
}

static int grow_on_request(const struct cause *causes)
{
	for (const struct cause *cause = causes; cause->name; cause++) {
		for (int i = 0; i < warm_up_steps(cause); i++)
			cause->step(i);
	}
	char line[64];
	while (puts("ready") >= 0 && fflush(stdout) == 0 && fgets(line, sizeof(line), stdin)) {
		line[strcspn(line, "\n")] = '\0';
		const struct cause *cause = causes;
		while (cause->name && strcmp(cause->name, line) != 0)
			cause++;
		if (!cause->name)
			return EXIT_FAILURE;
		for (int i = 0; i < cause->steps; i++)
			cause->step(warm_up_steps(cause) + i);
	}
	return EXIT_SUCCESS;
}

static inline void require(int holds)
{
	if (!holds)
		exit(EXIT_FAILURE);
}
