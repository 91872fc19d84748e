// Starts a thread whose stack adds little to a stored core.
#pragma once

#include <pthread.h>
#include <stdlib.h>

static inline pthread_t start(void *(*work)(void *), void *argument)
{
	pthread_attr_t attributes;
	pthread_attr_init(&attributes);
	pthread_attr_setstacksize(&attributes, 128 << 10);
	pthread_t thread;
	if (pthread_create(&thread, &attributes, work, argument))
		exit(1);
	return thread;
}
