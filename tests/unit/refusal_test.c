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
