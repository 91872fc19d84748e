// Preloaded, makes abort() stop the process, so that several debuggers can dump it in one state.
#include <signal.h>
#include <stdlib.h>
#include <sys/prctl.h>

void abort(void)
{
	// Where Yama restricts ptrace, this lets in debuggers that are not the process's ancestors.
	prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
	for (;;)
		raise(SIGSTOP);
}
