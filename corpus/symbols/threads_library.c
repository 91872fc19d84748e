// Built several times, each with its own NAME for the thread-local.
__thread long NAME[3];

long *TOUCH(void)
{
	return NAME;
}
