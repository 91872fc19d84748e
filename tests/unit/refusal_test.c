// Yama's setting belongs to the whole machine, so its refusals are tested from facts alone.
#include "formats/live/refusal.h"

#include <criterion/criterion.h>
#include <linux/capability.h>
#include <string.h>

static void assert_says(struct ch_refusal facts, const char *words)
{
	facts.target.has_memory = true;
	struct ch_error *error = ch_refusal_explain(&facts);
	cr_expect(strstr(error->message, words), "%s", error->message);
	ch_error_destroy(error);
}

Test(refusal, names_ptrace_scope)
{
	assert_says((struct ch_refusal){.is_dumpable = true, .ptrace_scope = 1}, "ptrace_scope is 1");
	assert_says((struct ch_refusal){.is_dumpable = true, .ptrace_scope = 2}, "ptrace_scope is 2");
	assert_says((struct ch_refusal){.ptrace_scope = 3, .self.capabilities = 1 << CAP_SYS_PTRACE},
	            "ptrace_scope is 3");
}

Test(refusal, blames_yama_only_when_changing_it_would_help)
{
	assert_says((struct ch_refusal){.ptrace_scope = 1}, "not dumpable");
	assert_says((struct ch_refusal){.ptrace_scope = 1, .target.users[2] = 7},
	            "another user (uid 7)");
	assert_says((struct ch_refusal){.ptrace_scope = 1, .target.tracer = 9}, "another tracer");
	assert_says((struct ch_refusal){.ptrace_scope = 2, .self.capabilities = 1 << CAP_SYS_PTRACE},
	            "security policy");
}

Test(refusal, a_list_of_numbers_ends_at_what_is_no_number)
{
	struct ch_proc_status status;
	ch_proc_parse_status("Name:\tx\nNSpid:\t900\t7\tx\nUid:\t1\t2\t\nThreads:\t3\n", 900, &status);
	cr_assert(status.inner_id == 7 && status.threads == 3 && status.users[2] == 2);
}
