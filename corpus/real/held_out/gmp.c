// A calculator of probabilities, on GMP.
#include "../causes.h"

#include <gmp.h>

enum {
	MOST_FACTORIALS = 5000
};

static mpz_t g_factorials[MOST_FACTORIALS];

static void remember_factorial(int number)
{
	mpz_init_set_ui(g_factorials[number], 1);
	if (number)
		mpz_mul_ui(g_factorials[number], g_factorials[number - 1], number);
}

// There is no mpz_clear.
static void count_choices(int number)
{
	mpz_t choices;
	mpz_init(choices);
	mpz_bin_uiui(choices, 4000 + number % 4000, 1000);
	require(mpz_sgn(choices) > 0);
}

int main(void)
{
	static const struct cause causes[] = {
	    {"memo", 4000, remember_factorial}, {"temporaries", 16000, count_choices}, {0}};
	return grow_on_request(causes);
}
